# The tests that leave the page. README.md has the command.
version: 1
tests: tests/journeys
app:
  reset: python3 seed.py
  start: SMTP_PORT=$INTENTLY_SMTP_PORT CARRIER_URL=$INTENTLY_STUB_URL python3 serve.py --port $PORT
  ready: /api/health
  independent: true
vars:
  password: oolong-every-day
logins:
  ada: _sign-in-as-ada.yaml
