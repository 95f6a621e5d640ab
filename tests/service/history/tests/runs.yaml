name: A reader pages through the runs, and each says what its check does
login: reader
steps:
  - open: /
  - click: ${repository}
  - click: Older
  - expect: The last page leads only back
    text: Newer
    no_text: Older
  - click: Newer
  - click: "#1 Check less"
  - expect: A weakening explains the failure over a passed test
    text: This change weakens a protected test.
  - click: ${repository}
  - click: "#2 Round the total"
  - expect: Trial mode is no failure
    text: Trial mode
  - expect: The cause is given
    text: This change broke the app.
  - click: ${repository}
  - click: "#3 Rename the button"
  - expect: The fix is linked
    element: "Review the fix, #9"
  - click: ${repository}
  - click: "#5 Change the relay"
  - expect: A quarantined test is no failure
    text: "Quarantined, so it does not block: the relay is down"
    no_text: Failed
  - click: ${repository}
  - click: "#6 Add a test"
  - expect: A typo has its file and line
    text: because of a mistake in tests/intent/new.yaml:4
