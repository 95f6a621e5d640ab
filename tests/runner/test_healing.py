"""Locks, and what happens when the page no longer fits them."""

import json

import pytest

from tests.support.site import Reply, Socket

SHORT = 1
LIVE = "<script>const live = new WebSocket(`ws://${location.host}/live`)</script>"


def button(name, does="say('Done')", attributes=""):
    return f'<button {attributes} onclick="{does}">{name}</button>'


def card(title, *controls):
    return f"<section><h2>{title}</h2>{''.join(controls)}</section>"


def posts(path, body="{}"):
    return f"send('POST', '/api/{path}', {body}).then(() => say('Done'))"


@pytest.fixture
def replay(play):
    def record_then_replay(old, new, *steps, **options):
        play.passes(old, *(steps or ("click: Save", "expect: it is done, text: Done")))
        play.page(new)
        play.site.visits.clear()
        return play.run(timeout=SHORT, **options)

    return record_then_replay


def test_a_lock_holds_no_typed_value_port_or_record_id_and_is_the_same_each_time(play):
    html = """<label>Name <input id=n oninput="t.textContent = 'Project ' + n.value"></label>
    <section><h2 id=t></h2><button
    onclick="send('PUT', '/api/projects/' + Date.now(),
      {name: n.value, open: true})">Save</button></section>"""
    steps = ("fill: Name, with: 'Apollo ${unique}'", "click: Save")
    play.passes(html, *steps)
    path = play.project.tests / "story.lock.json"
    first = path.read_bytes()
    save = play.project.lock("story")["click: Save"]
    assert save["element"]["section"] == "Project {value}"
    assert save["effect"]["writes"] == [
        {"request": "PUT /api/projects/{n}", "choices": {"name": "{value}", "open": "true"}}
    ]
    path.unlink()
    play.passes(html, *steps)
    assert path.read_bytes() == first


def test_inserting_a_step_keeps_the_other_entries_and_a_failure_writes_nothing(play):
    play.passes(button("Save", attributes="class=old") + button("Help"), "click: Save")
    before = play.project.lock("story")
    html = button("Save", attributes="class=new") + button("Help")
    play.fails(html, "click: Help", "click: Save", "expect: x, text: Never")
    assert play.project.lock("story") == before
    play.passes(html, "click: Help", "click: Save")
    after = play.project.lock("story")
    assert list(after) == ["click: Help", "click: Save"]
    assert after["click: Save"] == before["click: Save"]


def test_the_lock_settles_a_tie(replay):
    form = card("Profile", button("Save"))
    assert (
        replay(form, card("Newsletter", button("Save", "say('Wrong')")) + form).status == "passed"
    )


def test_a_link_that_became_a_button_is_healed_by_its_words_and_not_in_silence(replay):
    test = replay("<a href=# onclick=\"say('Done')\">Save</a>", button("Save"))
    [heal] = test.heals
    assert (test.status, heal.found_by, heal.old.role, heal.new.role) == (
        "healed",
        "words",
        "link",
        "button",
    )


def test_a_rename_is_healed_with_its_evidence_and_locked_only_on_request(play):
    steps = ("click: Save", "expect: it is done, text: Done")
    play.page(button("Save", posts("save")))
    play.steps(steps)
    play.run(portraits=True)
    play.page(button("Keep", posts("save")))
    test = play.run(timeout=SHORT)
    [heal] = test.heals
    assert (test.status, heal.verified, heal.found_by) == ("healed", True, "fingerprint")
    assert heal.evidence == [
        "it has the same role and position",
        "the same effect: it sends POST /api/save",
        'the checks pass with it, and "expect: it is done" fails with the step left out',
    ]
    assert [attempt.purpose for attempt in test.attempts] == ["run", "heal", "control"]
    assert all((play.project.out / element.picture).exists() for element in (heal.old, heal.new))
    assert play.project.lock("story")["click: Save"]["element"]["name"] == "Save"
    play.run(timeout=SHORT, update=True)
    assert play.run().status == "passed"


LIES = {
    "another request": (
        button("Save", posts("save")),
        button("Keep", posts("publish")),
        "it sends POST /api/publish",
    ),
    "no request": (button("Save", posts("save")), button("Keep"), "it sends no write"),
    "another choice in the body": (
        button("Save", posts("save", "{as: 'draft'}")),
        button("Keep", posts("save", "{as: 'final'}")),
        "sends as=final, not draft",
    ),
    "another mutation": (
        button("Save", posts("graphql", "{query: 'mutation Save { save }'}")),
        button("Keep", posts("graphql", "{query: 'mutation Send { send }'}")),
        "it sends POST /api/graphql Send",
    ),
    "a refused request": (
        button("Save", posts("save/1")),
        button("Keep", posts("save/2")),
        "is now refused",
    ),
    "a negation": (button("Save"), button("Do not save"), "changes a negation"),
    "a wider reach": (button("Save"), button("Save all"), "changes how much it applies to"),
    "a check that passes anyway": (
        button("Save") + " Done",
        button("Keep") + " Done",
        "also passes with the step left out",
    ),
    "the same word under another title": (
        "<h1>Shop</h1>" + card("Cart", button("Save")),
        "<h1>Shop</h1>" + card("Cart") + card("Payment card", button("Save")),
        "another part of the page",
    ),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_wrong_guess_stays_a_proposal(replay, play, lie):
    old, new, why = LIES[lie]
    play.site.pages["/api/save/2"] = Reply({}, 500)
    test = replay(old, new, update=True)
    [proposal] = test.heals
    assert (test.status, proposal.verified) == ("failed", False)
    assert why in proposal.evidence[-1]
    assert play.project.lock("story")["click: Save"]["element"]["name"] == "Save"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (button("Save") + button("Save copy"), button("Save copy")),
        (
            button("Save", attributes="class=b") + button("Save it", attributes="class=b"),
            button("Save it", attributes="class=b"),
        ),
        (
            card("A", button("Save")) + card("B", button("Keep")),
            card("A", button("Keep")) + card("B"),
        ),
        (
            card("A", button("Save")) + card("B", "<p>Text</p>"),
            card("A", "<h3>Save</h3>") + card("B", button("Keep")),
        ),
    ],
    ids=["a neighbour", "a neighbour of its style", "a control from afar", "a newcomer elsewhere"],
)
def test_what_cannot_be_the_old_element_is_not_even_proposed(replay, old, new):
    test = replay(old, new)
    assert (test.status, test.heals) == ("failed", [])


def test_a_namesake_that_stays_where_it_was_does_not_bar_a_rename(replay):
    other = card("B", button("Keep", "say('Wrong')"))
    test = replay(card("A", button("Save")) + other, card("A", button("Keep")) + other)
    assert test.status == "healed"


def test_the_steps_own_words_act_under_a_new_title_and_with_new_routes(replay):
    test = replay(card("A", button("Save", posts("a"))), card("B", button("Save", posts("b"))))
    assert test.status == "healed"
    assert "POST /api/b" in test.attempts[0].warnings[0]


def test_a_name_that_gains_a_clock_time_needs_no_heal_and_no_lock_holds_one(replay, play):
    def row(due):
        return f"<ul><li><label><input type=checkbox> <b>Call Kim</b> by {due}</label></ul>"

    step = "check: the checkbox, in: Call Kim"
    assert replay(row("1/2/2030"), row("1/2/2030, 4:05 PM"), step).status == "passed"
    (play.project.tests / "story.lock.json").unlink()
    play.run()
    [entry] = play.project.lock("story").values()
    assert entry["element"]["name"] == "Call Kim by {n}/{n}/{n}, {n}"


def test_a_lock_holds_no_date_and_no_link_to_a_passing_record(play):
    def page(day, record):
        return f"<h1>Orders of {day}</h1>{button('Save')}<a href=/orders/7>{record}</a>"

    locks = []
    for day, record in (("Tue, 29 Dec 2026", "Tea"), ("Fri, 1 Jan 2027", "Jam")):
        play.passes(page(day, record), "click: Save")
        locks.append(play.project.lock("story"))
        (play.project.tests / "story.lock.json").unlink()
    assert locks[0] == locks[1]


def test_what_a_star_stands_for_may_change_without_a_heal(replay):
    steps = ("click: Call Kim by *", "expect: x, text: Done")
    assert replay(button("Call Kim by noon"), button("Call Kim by six"), *steps).status == "passed"


SAVE = button("Save")
AS_WITH_NO_LOCK = {
    "moved to the header": (SAVE, f"<header>{SAVE}</header>", "click: Save"),
    "optional, and retitled": (card("A", SAVE), card("B", SAVE), "click: Save, optional: true"),
    "asked again in a dialog": (
        SAVE,
        f"{button('Save', '')}<dialog id=d>{SAVE}</dialog><script>d.showModal()</script>",
        "click: Save",
    ),
}


@pytest.mark.parametrize("change", AS_WITH_NO_LOCK)
def test_the_steps_own_words_need_no_guess(replay, change):
    test = replay(*AS_WITH_NO_LOCK[change], "expect: x, text: Done", guess=False)
    assert test.status == "healed", test.failure
    assert [attempt.purpose for attempt in test.attempts] == ["run"]


def test_the_lock_of_one_data_row_does_not_stand_in_the_way_of_another(play):
    play.page(card("Green", button("Sencha")) + card("Black", button("Assam")))
    steps = ["click: '${tea}'", "expect: x, text: Done"]
    play.steps(steps, head="data: [{tea: Sencha}, {tea: Assam}]")
    play.run_all()
    assert [test.status for test in play.run_all(timeout=SHORT)] == ["passed", "passed"]


def test_a_locked_step_says_that_its_selector_matches_nothing(replay):
    old, new = (button("Save", attributes=f"class={name}") for name in "ab")
    test = replay(old, new, "click: Save, selector: .a", "expect: x, text: Done")
    assert test.status == "healed"
    assert "`.a` matches nothing" in test.heals[0].evidence[0]


def test_a_guess_is_verified_though_the_selector_matches_nothing(replay):
    old = button("Save", posts("save"), "class=a")
    new = button("Keep", posts("save"), "class=b")
    test = replay(old, new, "click: Save, selector: .a", "expect: x, text: Done")
    assert test.status == "healed"
    assert (test.heals[0].found_by, test.heals[0].verified) == ("fingerprint", True)


def test_another_record_never_stands_in(replay, play):
    def listing(name, number):
        return f"<table><tr><td><a href=/groups/{number}>{name}</a></table>"

    for number in (1, 2):
        play.page("Change group", f"/groups/{number}")
    test = replay(
        listing("Editors", 1),
        listing("Support", 2),
        "click: Editors",
        "expect: x, text: Change group",
    )
    assert test.status == "failed"
    assert "/groups/2" not in [visit.path for visit in play.site.visits]


def test_a_selector_that_no_longer_matches_does_not_fall_on_a_twin(replay, play):
    def rows(*numbers):
        return "".join(
            f"<li>{button('Delete', posts(f'rows/{n}'), f'id=row-{n}')} row</li>" for n in numbers
        )

    assert (
        replay(
            rows(1, 2), rows(1), "click: Delete, selector: '#row-2'", "expect: x, text: Done"
        ).status
        == "failed"
    )
    assert play.site.writes == []


@pytest.fixture
def precious(play, replay):
    play.settings["app"]["disposable"] = False
    return replay


def test_on_precious_data_a_rename_heals_with_no_write_repeated(precious, play):
    first = button("Start", "send('POST', '/api/start')")
    steps = ("click: Start", "click: Save", "expect: x, text: Done")
    old, new = (first + button(name, posts("save")) for name in ("Save", "Keep"))
    test = precious(old, new, *steps)
    assert (test.status, play.site.writes) == ("healed", ["POST /api/start", "POST /api/save"])


DRAFT = posts("save", "{as: 'draft'}")
HARM = {
    "another route": posts("wipe"),
    "another choice": posts("save", "{as: 'wipe'}"),
    "a further choice": posts("save", "{as: 'draft', wipe: true}"),
    "a second write": f"{DRAFT}; send('POST', '/api/wipe')",
    "a GET that fetches": "fetch('/api/wipe'); say('Done')",
    "a GET that navigates": "location = '/api/wipe'",
    "a picture": "new Image().src = '/api/wipe'; say('Done')",
    "a new tab": "open('/api/wipe')",
    "a beacon": "navigator.sendBeacon('/api/wipe'); say('Done')",
}


@pytest.mark.parametrize("harm", HARM)
def test_on_precious_data_a_wrong_guess_does_not_reach_the_app(precious, play, harm):
    test = precious(button("Save", DRAFT), button("Keep", HARM[harm]))
    assert (test.status, test.failure.kind, test.failure.step) == ("failed", "missing", 2)
    assert test.heals[0].vetoed
    assert not [visit for visit in play.site.visits if "wipe" in visit.path + visit.body]


def test_on_precious_data_a_guess_sends_nothing_on_an_open_socket(precious, play):
    heard = []
    play.site.pages["/live"] = Socket(lambda text: heard.append(text) or [], ["hello"])
    test = precious(button("Save"), LIVE + button("Keep", "live.send('wipe'); say('Done')"))
    assert (test.status, heard) == ("failed", [])
    assert "a WebSocket message" in test.heals[0].evidence[-1]


def test_on_precious_data_the_steps_after_a_guess_are_guarded_too(precious, play):
    def page(name, route):
        confirm = button("Confirm", "send('POST', route).then(() => say('Done'))")
        return button(name, f"route = '/api/{route}'") + confirm

    steps = ("click: Archive", "click: Confirm", "expect: x, text: Done")
    test = precious(page("Archive", "archive"), page("Shred", "shred"), *steps)
    assert (test.status, play.site.writes) == ("failed", [])
    assert "POST /api/shred" in test.heals[0].evidence[-1]


def test_on_precious_data_no_guess_is_tried_beside_a_worker(precious, play):
    worker = "<script>w = new Worker(URL.createObjectURL(new Blob(['onmessage=Date'])))</script>"
    test = precious(button("Save", DRAFT), button("Keep", DRAFT) + worker)
    assert (test.status, play.site.writes) == ("failed", [])
    assert "has a worker" in test.heals[0].evidence[-1]


def test_an_element_that_only_leftovers_took_away_is_not_healed(play):
    play.passes(button("Borrow"), "click: Borrow", "expect: x, text: Done")
    fresh = play.site.pages["/"]
    spoilt = iter([fresh.replace("Borrow", "Place hold")])
    play.site.pages["/"] = lambda visit: (
        next(spoilt, fresh) if "user-agent" in visit.headers else ""
    )
    test = play.run(timeout=SHORT)
    assert (test.status, test.heals) == ("failed", [])


def test_an_absence_alone_cannot_vouch_for_a_guess(replay):
    def page(name):
        return f"<p id=row>Birch</p>{button(name, 'row.remove()')}"

    test = replay(page("Archive"), page("Shred"), "click: Archive", "expect: gone, no_text: Birch")
    assert test.status == "failed"
    assert "only an absence" in test.heals[0].evidence[-1]


def form(label, sends, attributes=""):
    return f"<label>{label} <input id=f {attributes}></label>" + button(
        "Send", posts("send", f"{{{sends}: f.value}}")
    )


def test_a_renamed_field_heals_along_with_the_check_of_its_value(replay):
    steps = ("fill: Email, with: a@b.example", "expect: x, field: Email, value: a@b.example")
    assert replay(form("Email", "email"), form("Your address", "email"), *steps).status == "healed"


def test_a_guessed_field_is_vetoed_when_the_form_sends_something_else(replay):
    steps = ("fill: Email, with: a@b.example", "click: Send", "expect: x, text: Done")
    test = replay(form("Email", "email"), form("Nickname", "nick"), *steps)
    assert test.status == "failed"
    assert "sends email=nothing" in test.heals[0].evidence[-1]


def test_a_guessed_field_that_no_check_reads_is_proven_by_what_the_form_sends(replay):
    steps = ("fill: Rate, with: 3", "click: Send", "expect: x, text: Done")
    test = replay(form("Rate", "rate", "name=rate"), form("Pace", "rate"), *steps)
    assert test.status == "healed"
    assert test.heals[0].evidence[-1].endswith("POST /api/send still sends it as rate")


def test_a_shared_flow_is_proven_once_for_all_its_tests(play):
    play.project.test("_save", "steps: [click: Save]")
    for name in "abc":
        play.steps(["use: _save.yaml", "expect: x, text: Done"], name)
    play.page(button("Save"))
    play.run_all()
    play.page(button("Keep"))
    tests = play.run_all(timeout=SHORT, update=True, workers=3)
    assert [test.status for test in tests] == ["healed"] * 3
    assert [a.purpose for test in tests for a in test.attempts].count("control") == 1
    assert "Keep" in json.dumps(play.project.lock("_save"))


def test_a_control_that_took_the_words_of_the_locked_one_is_named_as_another(replay):
    def pair(first, second):
        return button(first, posts("save"), "id=save") + button(second, posts("drop"), "id=drop")

    failure = replay(pair("Save", "Discard"), pair("Discard", "Save")).failure
    assert 'The button "Save" has these words, but may be another element.' in failure.message


def films(*titles):
    rows = "".join(f"<li><h2>{title}</h2><p>A film" for title in titles)
    return f"<h2>Films</h2><ul>{rows}</ul>{button('Save')}"


@pytest.mark.parametrize(
    ("old", "new"),
    [((), ("Alien",)), (("Alien", "Heat"), ("Heat", "Alien"))],
    ids=["empty", "sorted"],
)
def test_a_control_after_a_list_does_not_belong_to_its_last_item(replay, old, new):
    assert replay(films(*old), films(*new)).status == "passed"


def test_a_lock_that_puts_such_a_control_under_the_last_item_still_finds_it(play):
    steps = ("click: Save", "expect: it is done, text: Done")
    play.passes(films("Alien", "Heat"), *steps)
    path = play.project.tests / "story.lock.json"
    assert '"Films"' in path.read_text()
    path.write_text(path.read_text().replace('"Films"', '"Heat"'))
    assert play.run(timeout=SHORT, guess=False).failure is None
