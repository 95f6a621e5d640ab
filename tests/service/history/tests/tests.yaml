name: A reader on a phone finds since when a test flakes or is slower
login: reader
browser:
  viewport: 390x800
steps:
  - open: /repos/${repository}/tests
  - expect: The flake rate covers the whole history
    text: 8%
  - select: Period
    option: Last 7 days
  - fill: Name or file
    with: search
  - click: Show
  - expect: The table is narrowed to one test and one week
    text: 17%
    no_text: Checkout
  - click: Search
  - expect: The first flaky commit is named
    text: first at 0000030
  - expect: A quarantine is proposed
    text: "Quarantine it: it flaked in 4 of its last 50 runs."
  - click: Tests
  - click: Checkout
  - expect: The first slow commit is named
    text: "first at 0000020 in main: it takes 4.1 s, and took 2.1 s."
  - click: Tests
  - click: Export
  - expect: The end of a quarantine is proposed
    text: End its quarantine
