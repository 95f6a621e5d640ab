login: ada
steps:
  - open: /tickets/new
  - {fill: Title, with: Door sticks}
  - click: Open ticket
  - {expect: It is opened, text: The ticket was opened}
