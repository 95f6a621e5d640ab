steps:
  - open: /door
  - fill: Password
    with: soap-and-water
  - click: Enter
  - expect: She is in
    text: Member since May
  - click: Leave the household
  - click: Yes, I am sure
  - expect: She has left
    text: See you soon
