"""Selection with no map."""

import json

import pytest

from runner.errors import UserError
from tests.support.repo import GitRepo

OPEN = "steps:\n  - open: /\n"
ALL = {"cart", "admin", "smoke"}
FILES = {
    "intently.yaml": "ignore: [docs/, '*.md', '*.txt']\nlogins: {ada: _login.yaml}\n",
    "tests/intent/cart.yaml": f"covers: [src/cart/]\n{OPEN}  - use: _add.yaml\n",
    "tests/intent/admin.yaml": f"covers: [src/admin/, '!*.css']\nlogin: ada\n{OPEN}",
    "tests/intent/smoke.yaml": OPEN,
    "tests/intent/_login.yaml": OPEN,
    "tests/intent/_add.yaml": "steps:\n  - use: _attach.yaml\n",
    "tests/intent/_attach.yaml": "steps:\n  - upload: Note\n    file: note.md\n",
    "tests/intent/note.md": "Leave it at the door",
    "src/cart/total.py": "def total():\n    return 1\n",
    "src/admin/users.py": "users = []\n",
}


@pytest.fixture
def app(app):
    app.commit(FILES)
    return app


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, set()),
        ({"README.md": "Hello", "docs/guide.html": "Hello"}, set()),
        ({"src/cart/total.py": "changed"}, {"cart", "smoke"}),
        ({"src/cart/total.py": None}, {"cart", "smoke"}),
        ({"src/cart/naïve name.py": "new"}, {"cart", "smoke"}),
        ({"src/admin/look.css": "new"}, ALL),
        ({"src/other.py": "new"}, ALL),
        ({"tests/intent/smoke.yaml": OPEN + "  - open: /more\n"}, {"smoke"}),
        ({"tests/intent/smoke.yaml": None}, set()),
        ({"tests/intent/new.yaml": f"covers: [src/]\n{OPEN}"}, {"new"}),
        ({"tests/intent/admin.lock.json": '{"version": 1}'}, {"admin"}),
        ({"tests/intent/_login.lock.json": '{"version": 1}'}, {"admin"}),
        ({"tests/intent/_login.yaml": OPEN + "  - open: /more\n"}, {"admin"}),
        ({"tests/intent/_attach.yaml": OPEN}, {"cart"}),
        ({"tests/intent/note.md": "An upload, though it is ignored"}, {"cart"}),
        ({"tests/intent/_unused.yaml": OPEN}, set()),
        ({"package-lock.json": "{}"}, ALL),
        ({"services/api/go.mod": "module api"}, ALL),
        ({"requirements.txt": "flask"}, ALL),
        ({"requirements/base.txt": "flask"}, ALL),
        ({"docs/requirements.txt": "sphinx"}, set()),
        ({"intently.yaml": "ignore: ['*']\nlogins: {ada: _login.yaml}\n"}, ALL),
    ],
)
def test_what_a_change_selects(app, files, expected):
    app.write(files)
    assert set(app.selected()) == expected


def test_a_file_that_moves_counts_in_both_places(app):
    app.git("mv", "src/cart/total.py", "src/admin/total.py")
    assert app.selected()["cart"] == "covers src/cart/total.py"
    assert app.selected()["admin"] == "covers src/admin/total.py"


def test_moving_code_into_an_ignored_folder_is_a_change(app):
    app.git("mv", "src/cart", "docs")
    assert set(app.selected()) == {"cart", "smoke"}


def test_a_file_that_would_select_nothing_selects_everything(app):
    app.commit({"tests/intent/smoke.yaml": f"skip: It is being rewritten\n{OPEN}"})
    app.write({"src/other.py": "new"})
    assert app.selected()["cart"] == "no test covers src/other.py, so any may depend on it"


@pytest.mark.parametrize("step", ["run: sh check.sh", "{upload: Note, file: '${env.NOTE}'}"])
def test_a_test_that_may_read_any_file_beside_it_runs_when_one_changes(app, step):
    app.commit({"tests/intent/reads.yaml": f"covers: [src/]\nsteps:\n  - {step}\n"})
    app.commit({"tests/intent/cart.yaml": f"covers: ['*.sh']\n{OPEN}"})
    app.write({"tests/intent/check.sh": "exit 1"})
    assert set(app.selected()) == {"cart", "reads", "smoke"}


def test_a_test_runs_when_the_script_that_it_names_changes(app):
    app.commit({"tests/intent/runs.yaml": "covers: [src/]\nsteps: [run: sh ./docs/check.sh]"})
    app.write({"docs/check.sh": "exit 1"})
    assert set(app.selected()) == {"runs"}


@pytest.mark.parametrize(
    ("folder", "covers", "expected"),
    [
        ("lib", "lib/", {"cart", "smoke"}),
        ("lib", "lib/**", {"cart", "smoke"}),
        ("lib", "lib/src/*.js", ALL),
        ("src/admin/lib", "*.js", ALL),
        ("src/admin/lib", "src/admin/lib/money.js", ALL),
        ("src/admin/lib", "src/cart/", {"admin", "smoke"}),
        ("docs", "src/cart/", set()),
    ],
)
def test_a_submodule_is_a_folder(app, folder, covers, expected):
    inner = GitRepo(app.path / folder)
    inner.commit({"src/money.js": "1"})
    app.commit({"tests/intent/cart.yaml": f"covers: ['{covers}']\n{OPEN}"})
    inner.commit({"src/money.js": "2"})
    assert set(app.selected()) == expected
    assert app.choice().warnings == []


def test_a_linked_test_runs_when_its_target_changes(app):
    app.write({"docs/linked.yaml": f"covers: [src/]\n{OPEN}"})
    (app.path / "tests/intent/linked.yaml").symlink_to("../../docs/linked.yaml")
    app.commit()
    assert app.selected_by("docs/linked.yaml", "open: /", "open: /more") == {"linked"}


def test_a_file_name_stays_plain_text_in_a_reason(app):
    app.write({"caf\udce9\x1b[2J.py": "new"})
    assert app.selected()["smoke"].startswith("caf??[2J.py changed")


def test_data_rows_share_one_answer(app):
    app.write({"tests/intent/rows.yaml": f"data: [{{a: x}}, {{a: y}}]\n{OPEN}"})
    assert [each.file for each in app.choice().selection].count("tests/intent/rows.yaml") == 1


@pytest.mark.parametrize("pattern", ["./src/cart/", r"src\cart", "/src/cart/**", r".\src\cart\**"])
def test_patterns_as_people_type_them(app, pattern):
    app.commit({"tests/intent/cart.yaml": f"covers: ['{pattern}']\n{OPEN}"})
    app.write({"src/cart/total.py": "changed"})
    assert "cart" in app.selected()


def test_a_pattern_that_matches_nothing_is_reported(app):
    app.commit({"tests/intent/cart.yaml": f"covers:\n  - src/cart/\n  - src/basket/\n{OPEN}"})
    assert app.choice().warnings == [
        "tests/intent/cart.yaml:3: `src/basket/` in `covers` matches no file. Correct or remove it."
    ]


def test_a_broken_pattern_is_an_error_with_its_place(app):
    app.write({"tests/intent/cart.yaml": f"{OPEN}covers: ['!']\n"})
    with pytest.raises(UserError, match=r"^tests/intent/cart.yaml:3: .*gitignore"):
        app.choice()


def test_in_a_monorepo_files_outside_the_project_count(app):
    config = "web/intently.yaml"
    app.commit({config: "ignore: [../mobile/]\n", "web/tests/intent/web.yaml": OPEN})
    app.write({"mobile/main.swift": "new"})
    assert app.selected(config=config) == {}
    app.write({"lib/money.ts": "new"})
    assert app.selected(config=config)["web"].startswith("../lib/money.ts changed")


def test_the_command_compares_the_working_tree_with_the_merge_base(app, tmp_path):
    app.branch()
    app.git("switch", "main")
    app.commit({"src/admin/users.py": "changed on main only"})
    app.git("switch", "change")
    app.write({"src/cart/total.py": "not committed"})

    done = app.intently("select", "--base", "main", "--json", tmp_path / "out.json")

    assert done.returncode == 0
    assert "run   tests/intent/cart.yaml   covers src/cart/total.py" in done.stdout
    assert done.stdout.endswith("2 of 3 tests affected\n")
    assert json.loads((tmp_path / "out.json").read_text())["selection"][0] == {
        "file": "tests/intent/admin.yaml",
        "selected": False,
        "reason": "covers none of the changed files",
    }


def test_a_wrong_base_is_a_clear_error(app):
    done = app.intently("select", "--base", "mian")
    assert (done.returncode, done.stderr) == (
        2,
        "git knows no commit `mian`. Did you mean `main`?\n",
    )
