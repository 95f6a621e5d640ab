version: 1
tests: new
app:
  start: ./serve.sh "${RELEASE:-new}" $PORT
  disposable: true # serve.sh seeds a new folder at each start
  timeout: 600 # the first start installs the release
