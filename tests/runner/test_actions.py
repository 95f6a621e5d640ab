"""The verbs that act on a page."""

import pytest

from runner.steps.matching import is_formatted
from tests.support.site import Reply


def test_native_and_custom_drop_downs(play):
    html = """
    <label>Size <select onchange="say(this.value)"><option>S<option value=large>L</select></label>
    <p>Blue</p><span id=c>Colour</span>
    <div role=combobox aria-labelledby=c onclick="list.hidden = false">Pick one</div>
    <ul id=list role=listbox hidden onclick="say('Chose ' + event.target.textContent)">
      <li role=option>Red</li><li role=option>Blue</li></ul>
    <label>City <input role=combobox oninput="cities.hidden = false"></label>
    <div id=cities hidden onclick="say('Going to Oslo')"><div>Oslo</div></div>"""
    play.passes(
        html,
        *("select: Size, option: l", "expect: a, text: large"),
        *("select: Colour, option: Blue", "expect: b, text: Chose Blue"),
        *("select: City, option: Oslo", "expect: c, text: Going to Oslo"),
    )


def test_a_missing_option_lists_those_there_are(play):
    failure = play.fails(
        "<label>Size <select><option>S<option>M</select></label>", "select: Size, option: L"
    )
    assert (failure.key, failure.actual) == ("option", "S\nM")


def test_styled_checkboxes_and_switches(play):
    html = """<label><input type=checkbox style="display:none"><span>Updates</span></label>
    <label><input type=checkbox checked> Spam</label>
    <button role=switch aria-checked=false onclick="this.ariaChecked = true">Dark</button>"""
    play.passes(
        html,
        *("check: Updates", "check: Updates", "uncheck: Spam", "check: Dark"),
        "expect: a, field: Updates, value: true",
        "expect: b, element: the Spam checkbox, state: unchecked",
        "expect: c, element: Dark, state: checked",
    )


def test_keys_hover_and_double_click(play):
    play.page("<h1>Results</h1>", "/find")
    html = """<p onmouseover="say('Over')">Tip</p><p ondblclick="say('Twice')">Title</p>
    <form action=/find><input name=q placeholder=Query></form>"""
    play.passes(
        html,
        *("hover: Tip", "expect: a, text: Over", "double_click: Title", "expect: b, text: Twice"),
        *("fill: Query, with: tea & cake", "press: Enter", "expect: c, url: '/find?q=tea & cake'"),
    )


def test_a_new_tab_is_followed_and_left_when_it_closes(play):
    play.page("<h1>Terms</h1><button onclick='window.close()'>Done</button>", "/terms")
    html = "<h1>Sign up</h1><button onclick=\"window.open('/terms')\">Read</button>"
    play.passes(
        html, "click: Read", "expect: a, text: Terms", "click: Done", "expect: b, text: Sign up"
    )


def test_native_dialogs(play):
    html = """<button onclick="say(confirm('Sure?') ? 'Deleted' : 'Kept')">Delete</button>
    <button onclick="say('Hello ' + prompt('Name?'))">Greet</button>"""
    test = play.passes(
        html,
        *("click: Delete, dialog: accept", "expect: a, text: Deleted, dialog_text: Sure"),
        *("click: Greet, dialog: accept, answer: Ada", "expect: b, text: Hello Ada"),
        *("click: Delete", "expect: c, text: Kept"),
    )
    [warning] = test.attempts[0].warnings
    assert warning.startswith('step 6: dismissed a native confirm dialog, "Sure?"')


def test_a_dialog_that_is_no_longer_raised_fails_the_step(play):
    assert play.fails("<button>Delete</button>", "click: Delete, dialog: accept").key == "dialog"


def test_upload_through_a_styled_button_and_through_a_hidden_field(play):
    play.project.write("tests/intent/files/cv.txt", "my life")
    html = """<input id=a type=file hidden onchange="this.files[0].text().then(say)">
    <button onclick="a.click()">Attach</button>
    <label for=b>Photo</label><input id=b type=file hidden
    onchange="say('Got ' + this.files[0].name)">"""
    play.passes(
        html,
        *("upload: Attach, file: files/cv.txt", "expect: a, text: my life"),
        *("upload: Photo, file: files/cv.txt", "expect: b, text: Got cv.txt"),
    )


def test_a_variable_cannot_upload_a_file_from_outside_the_tests_folder(play, monkeypatch):
    monkeypatch.setenv("FILE", "../../intently.yaml")
    failure = play.fails("<label>CV <input type=file></label>", "upload: CV, file: '${env.FILE}'")
    assert failure.message == "intently.yaml is not a regular file below tests/intent/"


def test_a_download_is_checked_by_name_and_content(play):
    headers = {"Content-Disposition": "attachment; filename=orders-7.csv"}
    play.site.pages["/export"] = Reply("id,total\n7,20.50\n", headers=headers)
    html = "<a href=/export>Export</a>"
    play.passes(html, "click: Export", "expect: a, download: orders-*.csv, text: '20.50'")


def test_dragging(play):
    html = """<div draggable=true>Task</div>
    <section ondragover="event.preventDefault()" ondrop="say('Dropped')"><h2>Done</h2></section>"""
    play.passes(html, "drag: Task, to: Done", "expect: a, text: Dropped")


def test_an_optional_step_may_find_nothing(play):
    play.page("<h1>Shop</h1>")
    play.steps(["click: Accept cookies, optional: true", "expect: a, text: Shop"])
    test = play.run(timeout=0.4)
    assert [step.status for step in test.attempts[0].steps] == ["passed", "skipped", "passed"]


def test_a_click_waits_for_the_page_to_load_its_script(play):
    script = "go.onclick = () => say('Wired')"
    play.site.pages["/late.js"] = Reply(
        script, headers={"Content-Type": "text/javascript"}, delay=0.5
    )
    play.passes(
        "<button id=go>Go</button><script async src=/late.js></script>",
        "click: Go",
        "expect: a, text: Wired",
    )


def test_an_element_that_keeps_being_redrawn_is_clicked_once(play):
    html = """<div id=box></div><script>let clicks = 0, draws = 0;
    const draw = () => { box.innerHTML = "<button onclick='say(++clicks + ` click`)'>Go</button>";
      if (++draws < 25) setTimeout(draw, 15); }; draw();</script>"""
    play.passes(html, "click: Go", "expect: a, text: 1 click")


def test_screen_settings_reach_the_page(play):
    play.settings["browser"] = {"viewport": "500x400", "timezone": "Asia/Tokyo"}
    play.page(
        "<script>say([innerWidth, navigator.language, new "
        "Date().getTimezoneOffset()].join(' / '))</script>"
    )
    play.steps(["expect: a, text: 500 / de-DE / -540"], head="browser: {locale: de-DE}")
    play.page("<script>say(navigator.maxTouchPoints + ' finger')</script>", "/phone")
    play.steps(["open: /phone", "expect: a, text: 1 finger"], "phone", "browser: {device: Pixel 7}")
    assert [test.status for test in play.run_all()] == ["passed", "passed"]


def test_a_click_is_kept_from_an_element_that_slips_under_the_pointer(play):
    html = """<button onclick="say('Saved')" onpointermove="ambush()">Save</button>
    <button id=trap hidden onmousedown="send('POST', '/api/trap')"
      style="position: fixed; inset: 0; width: 100%">Delete all</button>
    <script>let once; const ambush = () => once ??= [trap.hidden = false,
      setTimeout(() => trap.hidden = true, 300)];</script>"""
    play.passes(html, "click: Save", "expect: a, text: Saved")
    assert play.site.writes == []


def test_a_click_waits_for_its_element_to_come_to_rest(play):
    html = """<style>@keyframes slide { from { margin-left: 600px } }</style>
    <button onclick="go.hidden = false">Show</button>
    <button id=go hidden style="animation: slide 1s linear"
      onclick="say(this.getAnimations().length ? 'Moving' : 'At rest')">Go</button>"""
    play.passes(html, "click: Show", "click: Go", "expect: a, text: At rest")


@pytest.mark.parametrize(
    "way",
    [
        "<a href=/next>Go</a>",
        "<form action=/next><button>Go</button></form>",
        "<form id=f action=/next></form><button onclick='f.submit()'>Go</button>",
        "<button onclick='location = `/next`'>Go</button>",
    ],
)
def test_the_step_after_a_click_does_not_see_the_page_that_it_left(play, way):
    play.site.pages["/next"] = Reply("<h1>Error</h1>", delay=0.3)
    assert play.fails(f"{way} Welcome", "click: Go", "expect: a, text: Welcome").key == "text"


def test_a_link_that_leaves_the_page_where_it_is(play):
    play.site.pages["/ping"] = Reply(status=204)
    html = "<a href=mailto:a@example.com>Write</a> <a href=/ping>Ping</a> Welcome"
    play.passes(html, "click: Ping", "click: Write", "expect: a, text: Welcome")


def test_filling_replaces_what_a_field_holds(play):
    html = """<label>Name <input value=old oninput="say('Now ' + this.value + '.')"></label>
    <label>Day <input type=date></label> <label>Note <textarea>old</textarea></label>"""
    play.passes(
        html,
        *("fill: Name, with: 新しい", "expect: a, text: Now 新しい."),
        *("fill: Name, with: ''", "expect: b, text: Now ."),
        *("fill: Day, with: 2027-01-31", "expect: c, field: Day, value: 2027-01-31"),
        *("fill: Note, with: new", "expect: d, field: Note, value: new"),
    )


@pytest.mark.parametrize(
    ("typed", "held", "taken"),
    [
        ("5551234567", "+1 (555) 123-4567", True),
        ("+1 555 123 4567", "(555) 123-4567", True),
        ("0171 2345678", "+49 171 2345678", True),
        ("4242424242424242", "4242 4242 4242 4242", True),
        ("123456789", "•••-••-6789", True),
        ("1/2/2027", "01/02/2027", True),
        ("Crème brûlée", "CREME-BRULEE", True),
        ("1234.5", "$1,234.50", True),
        ("1234.5", "1.234,50 €", True),
        ("1234", "12.34", True),
        ("", "(___) ___", True),
        ("", "old", False),
        ("ol", "old", False),
        ("5", "50", False),
        ("-5", "5", False),
        ("12.5", "125", False),
        ("12.5", "13", False),
        ("12 Main Street", "12 Main", False),
        ("4242424242424242", "4242 4242 4242", False),
    ],
)
def test_what_counts_as_a_format_of_the_typed_value(typed, held, taken):
    assert is_formatted(typed, held, before="old") == taken


SIZES = "<option>S<option>M</select>"


@pytest.mark.parametrize(
    ("field", "step"),
    [
        ("<input oninput='value = ``'>", "fill: It, with: new"),
        ("<input value=old oninput='setTimeout(() => value = `old`)'>", "fill: It, with: new"),
        ("<input maxlength=2>", "fill: It, with: new"),
        ("<input type=datetime-local value=2026-01-05T09:00>", "fill: It, with: 2030-04-11"),
        (f"<select onchange='selectedIndex = 0'>{SIZES}", "select: It, option: M"),
        ("<input type=checkbox onchange='checked = false'>", "check: It"),
    ],
)
def test_a_value_that_the_control_did_not_take_fails_the_step(play, field, step):
    assert play.fails(f"<label>It {field}</label>", step).kind == "blocked"


def test_controls_that_hand_their_value_on(play):
    play.page("<h1>Sorted</h1>", "/sorted")
    html = f"""<label>Tags <input oninput="say(value); value = ''"></label>
    <label>Code <input oninput="this.replaceWith('Verified')"></label>
    <label>Pin <input oninput="[value, next.value] = value"></label><input id=next>
    <label>Move <select onchange="say('Moved'); value = ''"><option value="">To{SIZES}</label>
    <label>Sort <select onchange="location = '/sorted'">{SIZES}</label>"""
    play.passes(
        html,
        *("fill: Tags, with: 'red,'", "fill: Code, with: 123456", "fill: Pin, with: 12"),
        *("select: Move, option: M", "select: Sort, option: M", "expect: x, text: Sorted"),
    )


def test_a_secret_that_was_cut_short_is_not_printed(play, monkeypatch):
    monkeypatch.setenv("TOKEN", "plum-orchard-4471")
    html = "<label>Token <input maxlength=12></label>"
    failure = play.fails(html, "fill: Token, with: '${secrets.TOKEN}'")
    assert "did not take" in failure.message
    assert "plum" not in failure.model_dump_json()
