name: Ada invites Grace, who joins by mail
login: ada
fresh: true
steps:
  - open: /invite
  - fill: Email
    with: grace@example.com
  - click: the Invite button
  - user: grace
  - mail: the invitation
    to: grace@example.com
    subject: "* invites you to Steep"
  - click: Accept the invitation
  - fill: Name
    with: Grace
  - fill: Password
    with: ${password}
  - click: the Join button
  - expect: She is signed in
    text: Hello, Grace
  - user: ada
  - expect: Ada is still herself
    text: Hello, Ada
