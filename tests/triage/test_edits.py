import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.suite.yamlfile import parse_yaml
from tests.support.repo import GitRepo
from triage.fix.candidates import content
from triage.fix.edits import add_key, insert_step, remove_key, remove_step, set_value
from triage.fix.offer import make_patch
from triage.policy.guard import Blob

BEFORE = """\
# Café 😀
steps:
  -   click: 'Pay 😀'  # the big one
  # the point of it
  -   expect: Paid
      text: Thank you   # as agreed"""
AFTER = """\
# Café 😀
steps:
  -   click: 'Ada''s turn'  # the big one
      dialog: accept
  -   click: "Yes: pay"
      in: "Sure?"
  # the point of it
  -   expect: Paid
      text: Thanks   # as agreed"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le")]
)
def test_a_file_stays_as_it_was_saved_and_its_patch_applies(tmp_path, newline, mark, encoding):
    old, new = ((mark + t).replace("\n", newline).encode(encoding) for t in (BEFORE, AFTER))
    document = set_value(parse_yaml(old, "a.yaml"), ("steps", 1, "text"), "Thanks")
    document = set_value(document, ("steps", 0, "click"), "Ada's turn")
    document = add_key(document, ("steps", 0, "click"), "dialog", "accept")
    document = insert_step(document, ("steps", 1), {"click": "Yes: pay", "in": "Sure?"})
    assert content(document) == new

    repo, path = GitRepo(tmp_path / "repo"), "tests/é a.yaml"
    repo.commit({path: old})
    patch = make_patch({path: Blob(old)}, {path: Blob(new), "tests/new.json": Blob(b"{}\n")})
    (tmp_path / "fix.patch").write_bytes(patch)
    repo.git("apply", "--index", tmp_path / "fix.patch")
    assert (repo.path / path).read_bytes() == new
    assert (repo.path / "tests/new.json").read_text() == "{}\n"


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1))
def test_any_text_stays_one_value(text):
    document = set_value(parse_yaml(BEFORE.encode(), "a.yaml"), ("steps", 1, "text"), text)
    assert document.value["steps"] == [{"click": "Pay 😀"}, {"expect": "Paid", "text": text}]


def test_other_styles_of_yaml():
    source = b"steps:\n- {click: Pay}\n- expect: Paid\n  text: >-\n    Thank\n    you\n- open: /\n"
    document = add_key(parse_yaml(source, "a.yaml"), ("steps", 0, "click"), "dialog", "accept")
    document = set_value(document, ("steps", 1, "text"), "Thanks")
    assert document.text == (
        "steps:\n- {click: Pay, dialog: accept}\n- expect: Paid\n  text: Thanks\n- open: /\n"
    )


def test_an_edit_that_would_reach_further_is_not_made():
    document = parse_yaml(b"steps:\n- &a {click: Pay}\n- {<<: *a, in: Cart}\n", "a.yaml")
    assert set_value(document, ("steps", 0, "click"), "Buy") is None


TWO_STEPS = b"steps:\r\n  # first\r\n  - click: A  # why\r\n    in: B\r\n  - {click: C, in: D}"


@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        (lambda d: remove_key(d, ("steps", 0, "in")), "    in: B\r\n", ""),
        (lambda d: remove_key(d, ("steps", 1, "in")), ", in: D", ""),
        (lambda d: remove_step(d, ("steps", 0)), "  - click: A  # why\r\n    in: B\r\n", ""),
        (lambda d: insert_step(d, ("steps", 2), {"click": "E"}), "D}", "D}\r\n  - click: E\r\n"),
    ],
)
def test_removing_and_appending_leave_the_other_lines_alone(edit, old, new):
    assert edit(parse_yaml(TWO_STEPS, "t.yaml")).text == TWO_STEPS.decode().replace(old, new)
