timeout: 1.5
app:
  start: exec $PYTHON -S serve.py
  disposable: true
ignore: ["*.md"]
