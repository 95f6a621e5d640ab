steps:
  - open: /
  - click: Reports
  - {expect: Closed tickets are counted, text: closed 1}
