steps:
  - open: /
  - click: Contacts
  - {fill: Find, with: Bob}
  - {expect: Only Bob is left, text: 555 0102, no_text: Ada}
