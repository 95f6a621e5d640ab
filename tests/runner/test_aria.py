"""`aria`: the roles and names inside an element, as one of Playwright's ARIA snapshots."""

import json
import random
from html import escape

import pytest

from runner.suite.aria import snapshot_items
from tests.support.looks import holding, verdicts

FILMS = """\
- heading "Films" [level=2]
- list:
  - listitem: Alien
  - listitem: /^Heat/
"""
HEADING, LIST = "<h2>Films</h2>", "<ul><li>Alien<li>Heat 2</ul>"


def shelf(inner):
    return f"<section aria-label=Shelf>{inner}</section>"


def checked(play, pages, snapshot):
    return verdicts(play, pages, f"element: Shelf, aria: {json.dumps(snapshot)}")


def test_a_snapshot_holds_inside_its_element_and_a_failure_names_the_item(play):
    found = checked(
        play,
        {
            "right": shelf(HEADING + LIST),
            "with more": shelf(f"{HEADING}<p>New</p><div>{LIST}</div>"),
            "another level": shelf("<h3>Films</h3>" + LIST),
            "another order": shelf(LIST + HEADING),
            "another film": shelf(HEADING + LIST.replace("Alien", "Aliens")),
            "outside": shelf(HEADING) + LIST,
        },
        FILMS,
    )
    assert holding(found) == ["right", "with more"]
    assert found["another level"].endswith('has no `- heading "Films" [level=2]`')
    assert found["another order"].endswith("but not after the items before it")


def test_a_snapshot_may_forbid_more_children(play):
    pages = {"right": shelf(HEADING), "more": shelf(HEADING + LIST)}
    found = checked(play, pages, "- /children: equal\n- heading")
    assert holding(found) == ["right"] and "more than its snapshot" in found["more"]


def test_a_failure_does_not_show_what_a_password_field_holds(play):
    field = "<table><tr><td>Key <input type=password value=Fig-tree-42></table>"
    failure = play.fails(shelf(field), "expect: x, element: Shelf, aria: '- heading'")
    assert failure.key == "aria" and "Fig-tree" not in failure.model_dump_json()


@pytest.mark.parametrize(
    "item", ['heading "${env.V}"', "heading /^${env.V}$/", "paragraph: ${env.V}"]
)
def test_a_value_stays_text(play, monkeypatch, item):
    chance = random.Random(item)
    values = ["/.*/", ".*", 'a" [level=1]', "a: b #c\\"]
    values += ["é" + "".join(chance.choices("\"'\\/.*+?()[]{}|^$:#-_é", k=8)) for _ in range(2)]
    for value in values:
        monkeypatch.setenv("V", value)
        texts = {"itself": escape(value), "another": "a", "longer": f"{escape(value)}s"}
        pages = {name: shelf(f"<h1>{text}</h1><p>{text}</p>") for name, text in texts.items()}
        assert holding(checked(play, pages, f"- {item}")) == ["itself"], value


def test_an_empty_value_does_not_match_every_name(play, monkeypatch):
    monkeypatch.setenv("V", " ")
    step = """expect: x, element: Shelf, aria: '- heading "${env.V}"'"""
    assert play.fails(shelf(HEADING), step).kind == "variable"


@pytest.mark.parametrize("snapshot", ["", "[]", "- {}", "heading", "# nothing", "- 'heading"])
def test_a_snapshot_that_lists_nothing_is_refused(snapshot):
    with pytest.raises(ValueError, match=r"snapshot|list of roles"):
        snapshot_items(snapshot)
