steps:
  - open: /#/notes
  - {fill: New note, with: Pay the rent}
  - click: Add
  - go: reload
  - {expect: It is still there, text: Pay the rent}
