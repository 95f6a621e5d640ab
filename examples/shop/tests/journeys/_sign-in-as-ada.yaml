name: Ada signs in
steps:
  - open: /login
  - fill: Email
    with: ada@example.com
  - fill: Password
    with: ${password}
  - click: Sign in
  - expect: She is greeted
    text: Hello, Ada
