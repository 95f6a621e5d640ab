"""`check --compare`, and how it tells a change from noise."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from runner.result import StepRecord
from triage.gaps.changes import Pair, repeated, text_changes
from triage.gaps.snapshots import Snapshot

ADD = "steps:\n  - open: /\n  - fill: Note\n    with: Milk ${unique}\n  - click: Add\n"
READ = "steps:\n  - open: /about\n  - expect: It has a field\n    element: Note\n"


def test_each_change_is_one_entry_and_noise_is_none(notebook):
    notebook.tests(about=READ, add=ADD)
    notebook.release()
    notebook.edit("page.html", "My notebook", "My notbook")
    notebook.edit("page.html", "color: black", "color: white")
    notebook.edit(
        "page.html", "    send(field.value);", "    send(field.value), send(field.value);"
    )
    result = notebook.check(compare=True)

    assert result.conclusion == "success"
    text, look, request = result.differences
    assert [(d.kind, d.file, d.step) for d in result.differences] == [
        ("text", "tests/intent/about.yaml", 1),
        ("look", "tests/intent/about.yaml", 1),
        ("request", "tests/intent/add.yaml", 3),
    ]
    [words] = text.changes
    assert "My notebook" in words.before and "My notbook" in words.after
    assert text.also_in == look.also_in == ["tests/intent/add.yaml"]
    assert look.changes[0].after == "color: rgb(255, 255, 255)"
    assert [change.after for change in request.changes] == ["POST /notes → 200 (2 times)"]
    pictures = {
        (notebook.out / name).read_bytes() for name in (look.before, look.after, look.marked)
    }
    assert len(pictures) == 3


def test_a_refactoring_shows_nothing(notebook):
    notebook.tests(add=ADD)
    notebook.edit("intently.yaml", "app:", "compare: true\napp:")
    notebook.release()
    notebook.edit(
        "page.html", "<ul>{notes}</ul>", "<section><ul class=notes>{notes}</ul></section>"
    )
    notes = []
    result = notebook.check(note=notes.append)
    assert "Comparing with base" in notes
    assert (result.headline(), result.differences, result.warnings) == ("1 passed", [], [])


def test_a_token_and_a_unique_value_cost_no_further_run(notebook):
    notebook.tests(add=ADD)
    notebook.edit("page.html", "{noise}", "")
    notebook.edit("page.html", "Math.random()", "crypto.randomUUID()")
    notebook.release()
    notebook.edit("page.html", "<ul>", "<ul class=notes>")
    notes = []
    result = notebook.check(compare=True, note=notes.append)
    assert (notes, result.differences) == (["Comparing with base"], [])


@pytest.fixture
def snapshot(tmp_path):
    step = StepRecord(number=1, verb="open", words="/", title="open: /", file="a.yaml", line=2)

    def make(text="", *spots):
        image = Image.new("RGB", (320, 160), "white")
        for left, top, colour in spots:
            image.paste(colour, (left, top, left + 8, top + 8))
        image.save(path := Path(tmp_path, f"{len(list(tmp_path.iterdir()))}.png"))
        return Snapshot(step, text, [], [], path)

    return make


@pytest.mark.parametrize(
    ("base", "head", "base_again", "head_again", "real"),
    [
        ("At 12:02", "At 12:01", "At 12:02", "At 12:03", []),
        ("Milk Milk", "Milk", "Milk Milk Milk", "Milk Milk Milk Milk", []),
        ("Saved 12:02", "Lost 12:01", "Saved 12:03", "Lost 12:04", [("Saved", "Lost")]),
        ("#7 costs $5", "#7 costs $6", "#1 costs $5", "#1 costs $6", [("$5", "$6")]),
        ("Tea", "Tea id1", "Tea", "Tea id2", []),
        ("Tea Jam", "Tea", "Tea Jam", "Tea", [("Jam", "")]),
    ],
)
def test_text_counts_if_it_differs_twice_in_one_way(
    snapshot, base, head, base_again, head_again, real
):
    first = Pair(snapshot(base), snapshot(head))
    second = Pair(snapshot(base_again), snapshot(head_again))
    assert [(change.old, change.new) for change in repeated(first, second)] == real


@pytest.mark.parametrize(("logo", "kinds"), [("blue", []), ("red", ["look"])])
def test_a_changed_picture_shows_beside_one_that_always_moves(snapshot, logo, kinds):
    base, base_again = (snapshot("", (0, 0, "blue"), (200, 99, c)) for c in ("red", "green"))
    head, head_again = (snapshot("", (0, 0, logo), (200, 99, c)) for c in ("gray", "black"))
    changes = repeated(Pair(base, head), Pair(base_again, head_again))
    assert [change.kind for change in changes] == kinds


@given(*[st.lists(st.sampled_from(["a", "b", "1", "é"]), max_size=12)] * 2)
def test_texts_have_changes_exactly_when_their_words_differ(base, head):
    assert bool(list(text_changes(" ".join(base), "  ".join(head)))) == (base != head)
