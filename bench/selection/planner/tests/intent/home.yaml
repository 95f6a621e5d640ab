steps:
  - open: /
  - {expect: It has a heading, text: Plan your week}
