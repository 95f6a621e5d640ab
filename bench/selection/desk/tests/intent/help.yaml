steps:
  - open: /
  - click: Help
  - {expect: Questions are answered, text: Everyone on the help desk}
