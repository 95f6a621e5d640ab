steps:
  - open: /login
  - {fill: Name, with: ada}
  - {fill: Password, with: open sesame}
  - click: Sign in
  - {expect: She is greeted, text: "Welcome, ada"}
