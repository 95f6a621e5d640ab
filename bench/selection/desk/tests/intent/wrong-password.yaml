steps:
  - open: /login
  - {fill: Name, with: ada}
  - {fill: Password, with: a wrong guess}
  - click: Sign in
  - {expect: It is refused, text: Wrong name or password}
