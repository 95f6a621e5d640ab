version: 1
app:
  reset: python seed.py
  start: python -m flask --app app run --port $PORT
  ready: /health
logins:
  ada: _sign-in.yaml
