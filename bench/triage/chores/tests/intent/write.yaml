steps:
  - open: /
  - click: Add chore
  - fill: Name
    with: Ironing
  - fill: Note
    with: Shirts first
  - select: Day
    option: Friday
  - click: Save
  - expect: It is planned
    text: Planned for Friday
  - expect: It is listed
    text: Ironing
