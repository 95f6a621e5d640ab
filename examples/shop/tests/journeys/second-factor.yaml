name: Sam signs in with a second factor
steps:
  - open: /staff
  - fill: Email
    with: sam@example.com
  - fill: Password
    with: ${password}
  - fill: Code
    with: ${totp.SAM_2FA}
  - click: the Sign in button
  - expect: He is greeted
    text: Hello, Sam
