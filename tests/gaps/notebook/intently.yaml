version: 1
app:
  start: $PYTHON serve.py $INTENTLY_DATA
