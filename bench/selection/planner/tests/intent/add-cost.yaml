steps:
  - open: /
  - click: Budget
  - {fill: Cost, with: "7"}
  - click: Add
  - {expect: It is added up, text: Total 19.50}
