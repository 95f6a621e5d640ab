steps:
  - open: /
  - click: Tickets
  - click: Printer is jammed
  - {expect: Its comments are shown, text: Try the lower tray}
