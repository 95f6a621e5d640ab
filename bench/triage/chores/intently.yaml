timeout: 2
app:
  start: exec python3 -S server.py
  disposable: true
