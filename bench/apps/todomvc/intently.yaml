version: 1
tests: new
app:
  start: ./serve.sh "${RELEASE:-new}" $PORT
  disposable: true # its data lives in the browser
  timeout: 600 # the first start installs the release
