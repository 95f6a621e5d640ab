steps:
  - open: /
  - click: Remove
    in: Laundry
  - expect: It is removed
    text: That is off the list
  - expect: One fewer is left
    text: 2 chores to do
