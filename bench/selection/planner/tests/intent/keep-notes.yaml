steps:
  - open: /#/notes
  - {fill: New note, with: Pay the rent}
  - click: Add
  - open: /
  - click: Notes
  - {expect: It is still there, text: Pay the rent}
