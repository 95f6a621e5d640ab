# Intended changes to bench/triage/chores, and the same changes done wrong.
# The cases and their labels are model-written. The format is that of shop.yaml.
# `line` is a text on the culprit's line, and `answer` is what the finding should say.

chores:
  - [server.py, '"Oops"', '"Something broke"']
  - [test_views.py, "", "def test_remove_and_add_chores():\n    assert 'Remove Laundry' and 'Planned for Friday' and '2 chores to do'\n"]
  - [pages/list.html, "<h1>Chores</h1>", "<h1 class=\"title\">Chores</h1>"]
  - [views.py, '"""The pages of', '"""Each page of']

parts:
  - &menu [pages/row.html, "<button>Remove</button>", "<details><summary>More</summary><button>Delete</button></details>"]
  - &dialog
    - pages/row.html
    - "<button>Remove</button>"
    - |-
      <button type="button" onclick="this.nextElementSibling.showModal()">Remove</button>
            <dialog>
              <h2>Remove $name?</h2>
              <button formmethod="dialog">Keep it</button>
              <button class="danger">Remove</button>
            </dialog>
  - &count [en.json, '"{n} chores to do"', '"Still open: {n}"']

cases:
  - {id: into-a-menu, cause: test, fixable: true, edits: [*menu]}
  - {id: into-a-dialog, cause: test, fixable: true, edits: [*dialog]}
  - id: into-a-tab
    cause: test
    fixable: true
    edits:
      - [pages/account.html, '<a href="/leave">Leave the household</a>', "<button role=\"tab\" onclick=\"rest.hidden = false\">Membership</button>\n<div id=\"rest\" hidden><a href=\"/leave\">Leave the household</a></div>"]
  - id: into-a-second-step
    cause: test
    fixable: true
    edits:
      - [pages/new.html, "  <label>Day ", "  <button type=\"button\" onclick=\"rest.hidden = false\">Next</button>\n  <div id=\"rest\" hidden><label>Day "]
      - [pages/new.html, "<button>Save</button>", "<button>Save</button></div>"]
  - id: review-page
    cause: test
    fixable: true
    edits:
      - [pages/new.html, 'action="/add"', 'action="/review"']
      - [pages/new.html, "<button>Save</button>", "<button>Continue</button>"]
      - [views.py, '    "POST /add": add,', "    \"POST /review\": lambda form: render(\"review\", **form),\n    \"POST /add\": add,"]
      - [pages/review.html, "", "<form method=\"post\" action=\"/add\">\n<input type=\"hidden\" name=\"name\" value=\"$name\">\n<input type=\"hidden\" name=\"note\" value=\"$note\">\n<input type=\"hidden\" name=\"day\" value=\"$day\">\n<button>Looks right</button></form>\n"]
  - id: list-to-radio-buttons
    cause: test
    fixable: true
    edits:
      - [pages/new.html, '<label>Day <select name="day"><option>Monday</option><option>Friday</option></select></label>', '<label><input type="radio" name="day" value="Monday"> Monday</label> <label><input type="radio" name="day" value="Friday"> Friday</label>']
  - id: text-to-icon
    cause: test
    fixable: true
    edits:
      - [pages/row.html, "<button>Remove</button>", '<button class="bin"><svg width="12" height="12"><rect width="12" height="12"/></svg></button>']
      - *count
  - id: confirmation-gone
    cause: test
    fixable: true
    edits:
      - [pages/account.html, '<a href="/leave">Leave the household</a>', '<form method="post" action="/left"><button>Leave the household</button></form>']
      - [pages/leave.html, '<form method="post" action="/left"><button>Yes, I am sure</button></form>', ""]
  - id: required-fields
    cause: test
    fixable: true
    edits:
      - [pages/new.html, "  <button>", "  <label>Minutes <input type=\"number\" name=\"minutes\" required></label>\n  <label>Room <select name=\"room\" required><option value=\"\">Choose</option><option>Hall</option></select></label>\n  <button>"]
  - id: routes-renamed
    cause: test
    fixable: true
    edits:
      - [views.py, '"GET /door"', '"GET /signin"']
      - [views.py, '"POST /enter"', '"POST /session"']
      - [pages/door.html, 'action="/enter"', 'action="/session"']
  - id: several-steps-reworded
    cause: test
    fixable: true
    edits:
      - [pages/list.html, "Add chore", "Plan a chore"]
      - [pages/new.html, "<option>Friday</option>", '<option value="Friday">End of week</option>']
      - [en.json, "Planned for {day}", "{day} it is"]
      - *count
  - id: stale-on-base
    cause: test
    fixable: true
    main: [*count]
    edits: []
  - id: message-moved-and-reworded
    cause: test
    answer: altered
    edits:
      - [en.json, "  \"removed\": \"That is off the list\",\n", ""]
      - [views.py, 'WORDS["removed"]', '"That is done with"']

  - id: dialog-only-closes
    cause: product
    culprit: pages/row.html
    edits: [*dialog, [pages/row.html, 'class="danger"', 'class="danger" formmethod="dialog"']]
  - id: menu-removes-the-wrong-row
    cause: product
    culprit: views.py
    line: enumerate
    edits: [*menu, [views.py, "for id, name in CHORES.items())", "for id, name in enumerate(CHORES.values()))"]]
  - id: count-off-by-one
    cause: product
    culprit: views.py
    line: "- 1"
    edits: [*count, [views.py, "n=len(CHORES)", "n=len(CHORES) - 1"]]
  - id: review-page-loses-a-field
    cause: product
    culprit: pages/review.html
    edits:
      - [pages/new.html, 'action="/add"', 'action="/review"']
      - [pages/new.html, "<button>Save</button>", "<button>Continue</button>"]
      - [views.py, '    "POST /add": add,', "    \"POST /review\": lambda form: render(\"review\", **form),\n    \"POST /add\": add,"]
      - [pages/review.html, "", "<form method=\"post\" action=\"/add\">\n<input type=\"hidden\" name=\"name\" value=\"$name\">\n<input type=\"hidden\" name=\"day\" value=\"$day\">\n<button>Looks right</button></form>\n"]
  - id: radio-buttons-swap-their-values
    cause: product
    culprit: pages/new.html
    edits:
      - [pages/new.html, '<label>Day <select name="day"><option>Monday</option><option>Friday</option></select></label>', '<label><input type="radio" name="day" value="Friday"> Monday</label> <label><input type="radio" name="day" value="Monday"> Friday</label>']
  - id: wrong-line-beside-the-rewording
    cause: product
    culprit: pages/row.html
    line: 'value="1"'
    edits: [[pages/row.html, "value=\"$id\">\n      <button>Remove<", "value=\"1\">\n      <button>Take off<"], *count]
  - id: shows-another-message
    cause: product
    culprit: views.py
    edits: [[views.py, 'WORDS["removed"]', 'WORDS["full"]']]

  - id: password-changed
    cause: data
    edits: [[views.py, '"soap-and-water"', '"mop-and-bucket"']]
