name: A reader sees who decided on a heal, and follows it to its evidence
login: reader
steps:
  - open: /repos/${repository}/heals
  - expect: The decision is kept with its author
    in: "click: Buy"
    text: "Accepted #10 by grace"
  - expect: A vetoed heal says so
    in: "click: Save"
    text: Vetoed
  - click: Evidence
    in: "click: Buy"
  - expect: The run shows the old element and the new
    text: 'Now: button "Order"'
  - click: ${repository}
  - click: Audit log
  - expect: A failed write is listed
    text: "Failed: channel_not_found"
