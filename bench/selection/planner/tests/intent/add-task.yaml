steps:
  - open: /
  - click: Tasks
  - {fill: New task, with: Buy milk}
  - click: Add
  - {expect: It is counted, text: 2 tasks left}
