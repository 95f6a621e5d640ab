steps:
  - open: /tickets/
  - {fill: Words, with: laptop}
  - click: Search
  - {expect: Only the match is left, text: Laptop will not charge, no_text: Printer}
