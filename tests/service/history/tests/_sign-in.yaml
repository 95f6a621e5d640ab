steps:
  - open: /
  - click: Sign in with GitHub
  - expect: She is signed in
    text: Sign out
