steps:
  - open: /
  - click: Tasks
  - check: Water plants
  - {expect: None is left, text: 0 tasks left}
