steps:
  - open: /
  - click: Notes
  - {fill: New note, with: Book the train}
  - click: Add
  - {expect: It is shown, text: Book the train}
