"""Test files, settings and locks as people write and save them."""

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from runner.errors import UserError
from runner.suite.files import TestFile, parse_script
from runner.suite.lint import lint
from runner.suite.loader import load_tests
from runner.suite.lock import parse_lock
from runner.suite.project import load_project
from runner.suite.schema import json_schema
from runner.suite.yamlfile import parse_yaml

STORY = "name: Grüße\nsteps:\n  - fill: Code\n    with: 007\n  - expect: 好\n    text: NO\n"
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


def problem(project):
    with pytest.raises(UserError) as raised:
        load_tests(load_project(project.root))
    return str(raised.value).removeprefix("tests/intent/")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_and_line_ends_make_no_difference(encoding, newline):
    data = STORY.replace("\n", newline).encode(encoding)
    script = parse_script(TestFile, data, "a.yaml")
    assert script.name == "Grüße"
    assert [(step.place.line, step.written()) for step in script.steps] == [
        (3, {"fill": "Code", "with": "007"}),
        (5, {"expect": "好", "text": "NO"}),
    ]
    assert script.document.text.encode(script.document.encoding) == data


@given(st.from_regex(r"[A-Za-z0-9~][A-Za-z0-9.:_+-]{0,8}[A-Za-z0-9]|~", fullmatch=True))
def test_a_scalar_is_the_text_that_was_typed(text):
    assert parse_yaml(f"with: {text}\n".encode(), "a.yaml").value == {"with": text}


FRAGMENTS = [
    "steps:",
    "\n",
    "  ",
    "- ",
    "click: ",
    "expect: ",
    "if: ",
    "a",
    "[",
    "]",
    "{",
    "}",
    ": ",
    "&a ",
    "*a",
    "!",
    "'",
    "\t",
    "---",
    "? ",
    "mock: /a",
    "status: ",
    "data: ",
    "requests: ",
]


@given(
    st.binary(max_size=40)
    | st.lists(st.sampled_from(FRAGMENTS), max_size=14).map(lambda parts: "".join(parts).encode())
)
def test_any_bytes_give_a_file_or_an_error_with_a_place(data):
    for parse in (lambda: parse_script(TestFile, data, "a"), lambda: parse_lock(data, "a")):
        try:
            assert parse().version == 1
        except UserError as error:
            assert error.place.file == "a"


def test_a_damaged_lock_is_refused_with_the_entry_that_is_wrong():
    with pytest.raises(UserError, match=r"damaged at `steps\.click: Save\.element\.role`"):
        parse_lock(b'{"steps": {"click: Save": {"element": {}}}}', "a")


MISTAKES = {
    "steps:\n  - expect: a\n    txet: b\n": (
        "a.yaml:3: unknown key `txet` for `expect`. Did you mean `text`?"
    ),
    "steps:\n  - clik: Save\n": "a.yaml:2: unknown verb `clik`. Did you mean `click`?",
    "step:\n  - click: Save\n": "a.yaml:1: unknown key `step`. Did you mean `steps`?",
    "steps:\n  - click Save\n": "a.yaml:2: a step is a verb, a colon, a space and words",
    "steps:\n  - click: A\n    click: B\n": "a.yaml:3: `click` is already given on line 2",
    "steps:\n  - click: A\n    expect: B\n": (
        "a.yaml:3: a step has one verb, and this has `click` and `expect`"
    ),
    "steps:\n  - fill: Name\n": "a.yaml:2: `with` is missing",
    "steps:\n  - click:\n": "a.yaml:2: `click` is empty",
    (
        "steps:\n  - expect: a\n    text: b\n    optional: true\n"
    ): "a.yaml:4: unknown key `optional` for `expect`",
    "steps:\n  - expect: a\n    field: b\n": "a.yaml:2: this entry has `field` without `value`",
    "steps:\n  - click: A\n    dialog: yes\n": "a.yaml:3: `dialog` must be 'accept' or 'dismiss'",
    "steps:\n  - open: file:///etc/hosts\n": "a.yaml:2: `open` must be a path of the app",
    "steps:\n  - click: ${uniqe}\n": (
        "a.yaml:2: unknown variable `${uniqe}`. Did you mean `unique`?"
    ),
    "steps:\n  - click: ${secret.PIN}\n": (
        "a.yaml:2: unknown variable `${secret.PIN}`. Did you mean `secrets.PIN`?"
    ),
    (
        "steps:\n  - if: a\n    text: b\n    steps:\n      - clck: c\n"
    ): "a.yaml:5: unknown verb `clck`",
    "steps:\n  - if: a\n    steps: [click: b]\n": "a.yaml:2: this entry needs an exact key",
    "steps:\n  - use: _lop.yaml\n": (
        "a.yaml:2: there is no file tests/intent/_lop.yaml. Did you mean `_loop.yaml`?"
    ),
    "steps:\n  - use: _loop.yaml\n": "_loop.yaml:1: a flow includes itself",
    (
        "steps:\n  - upload: CV\n    file: ../../intently.yaml\n"
    ): "a.yaml:2: intently.yaml is outside tests/intent/",
    "login: admin\nsteps: [open: /]\n": "a.yaml:1: unknown login `admin`",
    "data: [{a: 1}, {b: 2}]\nsteps: [open: /]\n": "a.yaml:1: every row needs the keys of the first",
    "version: 2\nsteps: [open: /]\n": "a.yaml:1: this release reads `version: 1` only",
    "steps: []\n": "a.yaml:1: `steps` is empty",
    "# nothing yet\n": "a.yaml:1: the file is empty",
    "steps:\n\t- click: A\n": "a.yaml:2: not valid YAML",
    "steps:\n  - expect: a\n    text: Total: 3\n": "a.yaml:3: not valid YAML",
    "```yaml\nsteps: [click: A]\n```\n": "a.yaml:1: this is a Markdown code fence",
    "name:\xa0A\nsteps: [click: A]\n": "a.yaml:1: a non-breaking space follows the colon",
    "steps:\n<<<<<<< ours\n  - click: A\n=======\n": "a.yaml:2: this is a merge conflict",
    "steps: [open: /]\n---\nsteps: [open: /]\n": "a.yaml:2: a second document starts here",
    "steps:\n  - click: Caf\xe9\n".encode("latin-1"): "a.yaml:2: this is not UTF-8 or UTF-16 text",
    BOMB: "a.yaml:5: the file is over the limit of 50,000 values",
    "steps: " + "[" * 5000: "a.yaml:1: this is nested deeper than the limit of 40 levels",
    "#" * 1_000_001: "a.yaml:1: the file is over the limit of 1,000,000 bytes",
}


@pytest.mark.parametrize("text", MISTAKES, ids=[message[:60] for message in MISTAKES.values()])
def test_a_mistake_is_named_with_its_line(project, text):
    project.test("_loop", "steps: [use: _loop.yaml]")
    project.test("a", text)
    assert problem(project).startswith(MISTAKES[text])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("app:\n  strat: x\n", "intently.yaml:2: unknown key `strat`. Did you mean `start`?"),
        ("workers: many\n", "intently.yaml:1: `workers` must be a whole number"),
        ("app: {start: x, url: 'http://a'}\n", "intently.yaml:1: `app` has both `start` and `url`"),
        ("tests: ../elsewhere\n", "intently.yaml:1: `tests` must be a folder below"),
        ("ignore: docs/\n", "intently.yaml:1: `ignore` must be a list"),
        ("browser: {viewport: big}\n", "intently.yaml:1: `viewport` must be a width and height"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(project, text, message):
    project.write("intently.yaml", text)
    assert problem(project).startswith(message)


def test_a_link_out_of_the_project_is_not_read(project, tmp_path):
    (tmp_path / "private").write_text("token: abc")
    (project.tests / "a.yaml").symlink_to(tmp_path / "private")
    assert problem(project).startswith("a.yaml:1: this links to a file outside the project")


@pytest.mark.parametrize("value", ["false", "False", "no", "off", "0", "null", "~", "'false'"])
def test_a_skip_that_says_no_is_none(value):
    assert parse_script(TestFile, f"skip: {value}\n{STORY}".encode(), "a.yaml").skip is None


def test_a_skip_is_no_condition(project):
    project.test("a", "skip: ${env.SLOW}\n" + STORY)
    assert problem(project).startswith("a.yaml:1: `skip` is a reason, not a condition")


def test_capital_endings_and_linked_folders_hold_tests_too(project):
    project.write("tests/intent/A.YAML", STORY)
    project.write("billing/invoice.yml", STORY)
    (project.tests / "billing").symlink_to("../../billing")
    (project.root / "billing/circle").symlink_to("../tests")
    loaded = load_project(project.root)
    assert [test.file for test in load_tests(loaded)] == [
        "tests/intent/A.YAML",
        "tests/intent/billing/invoice.yml",
    ]
    [named] = load_tests(loaded, [project.tests / "billing/invoice.yml"])
    assert "billing/invoice.yml" in named.inputs


@pytest.mark.parametrize(("target", "why"), [("../../..", "outside"), ("../../gone", "nowhere")])
def test_a_linked_folder_that_cannot_be_followed_is_named(project, target, why):
    (project.tests / "billing").symlink_to(target)
    [error] = lint(load_project(project.root)).errors
    assert error.startswith("tests/intent/billing:1") and why in error


def test_two_tests_cannot_share_a_lock(project):
    project.write("tests/intent/a.yaml", STORY)
    project.write("tests/intent/a.yml", STORY)
    with pytest.raises(UserError, match=r"a\.yaml and a\.yml would share a\.lock\.json"):
        load_tests(load_project(project.root), [project.tests / "a.yaml"])


@pytest.mark.parametrize("lock", ['{"version": 99}', '{"version": 99,\n<<<<<<< ours\n'])
def test_a_lock_of_a_later_version_is_never_rebuilt(project, lock):
    project.test("a", STORY)
    project.write("tests/intent/a.lock.json", lock)
    with pytest.raises(UserError, match=r"a\.lock\.json.*later release"):
        load_tests(load_project(project.root), rebuild_locks=True)


def test_lint_warns_where_no_test_would_run(project):
    project.test("a", "skip: Later\n" + STORY)
    assert "every test is skipped" in lint(load_project(project.root)).warnings[0]


def test_lint_warns_of_tests_that_prove_little(project):
    project.test("empty", "steps: [open: /]")
    project.test(
        "weak",
        f"""
        steps:
          - fill: Token
            with: ghp_{"a1" * 18}
          - fill: Password
            with: Tr0ub4dor&3x
          - expect: The order is shown
            text: Order #12
          - click: Next # a real comment
          - expect: No error
            no_text: Error
          - expect: It looks right
        """,
    )
    warnings = [
        warning.removeprefix("tests/intent/")
        for warning in lint(load_project(project.root)).warnings
    ]
    starts = [
        "empty.yaml:1: warning: no exact expectation",
        "weak.yaml:3: warning: this looks like a real credential",
        "weak.yaml:4: warning: this looks like a real credential",
        "weak.yaml:7: warning: ` #` starts a comment, so the value ends before `#12`",
        "weak.yaml:9: warning: an absence also holds on a blank",
        "weak.yaml:11: warning: no exact key",
    ]
    assert [
        warning[: len(start)] for warning, start in zip(warnings, starts, strict=True)
    ] == starts


def test_the_schema_accepts_what_we_accept_and_refuses_a_misspelt_key():
    validator = jsonschema.Draft202012Validator(json_schema("test"))
    validator.check_schema(validator.schema)
    assert validator.is_valid(yaml.safe_load(STORY))
    assert not validator.is_valid({"steps": [{"expect": "a", "txet": "b"}]})
    assert jsonschema.Draft202012Validator(json_schema("settings")).is_valid(
        {"app": {"start": "x"}}
    )
