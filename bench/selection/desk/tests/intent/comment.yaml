login: ada
steps:
  - open: /tickets/2
  - {fill: Comment, with: Is it plugged in?}
  - click: Send
  - {expect: It is shown, text: "ada: Is it plugged in?"}
