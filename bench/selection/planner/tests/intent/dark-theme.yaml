steps:
  - open: /
  - click: Settings
  - check: Dark theme
  - {expect: It is dark, text: The theme is dark}
