import os

import pytest

from runner.app.copy import copy_holding
from triage.diagnose.revert import reverted
from triage.diagnose.units import changes_records, cut
from triage.vcs.checkout import open_checkouts
from triage.vcs.comparison import Comparison
from triage.vcs.git import Repo


@pytest.fixture
def compare(kiosk):
    with open_checkouts(Repo.open(kiosk.path), "intently.yaml", kiosk.out, local=True) as made:
        yield lambda: Comparison.between(made, kiosk.git("rev-parse", "main"), None, "main")


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and ".git" not in p.parts)
    return {p.relative_to(folder): p.read_bytes() for p in files}


def ready(checkout):
    """The copy's folder, as an app that starts in it finds it."""
    copy_holding(checkout.top).prepare()
    return checkout.top


def ignore(kiosk):
    kiosk.write({".gitignore": "dist/\nnode_modules/\n.env\n", "ui/index.js": "old"})
    kiosk.land()
    kiosk.write({"ui/index.js": "new"})
    kiosk.write({"dist/app.js": "built", "node_modules/x/i.js": "x", ".env": "A=1"})
    (kiosk.path / "node_modules/ui").symlink_to("../ui")


def test_base_gets_packages_and_dotenv_but_nothing_of_heads_code(kiosk, compare):
    ignore(kiosk)
    comparison = compare()
    head, base = ready(comparison.head), ready(comparison.checkouts.at(comparison.base))
    assert all((top / name).exists() for top in (head, base) for name in (".env", "node_modules/x"))
    assert (head / "dist/app.js").exists() and not (base / "dist").exists()
    assert (base / "node_modules/ui/index.js").read_text() == "old"
    (head / "dist/app.js").write_text("rebuilt")
    assert (kiosk.path / "dist/app.js").read_text() == "built"


def test_an_install_command_never_reaches_the_working_trees_packages(kiosk, compare):
    kiosk.edit("intently.yaml", "  start:", "  install: npm ci\n  start:")
    ignore(kiosk)
    assert not (ready(compare().head) / "node_modules").exists()


def test_a_stale_build_is_left_out_and_an_old_key_is_lent_to_both(kiosk, compare):
    kiosk.write(
        {".gitignore": "dist/\n*.key\nbundle.js\nmenu.json\nlocal_settings.py\n", "menu.csv": ""}
    )
    kiosk.land()
    old = ["dist/prices.json", "bundle.js", "menu.json", "keys/dev.key", "local_settings.py"]
    kiosk.write(dict.fromkeys(old, "old"))
    for name in old:
        os.utime(kiosk.path / name, (1, 1))
    comparison = compare()
    for top in (comparison.head.top, comparison.checkouts.at(comparison.base).top):
        assert [name for name in old if (top / name).exists()] == old[3:]
    assert "dist/prices.json was left out" in "".join(copy_holding(comparison.head.top).warnings)


def test_no_link_or_package_leads_back_to_the_users_files(kiosk, compare, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "rows").write_text("mine")
    kiosk.write({".gitignore": "node_modules\nvar/\nignored-*\n"})
    (kiosk.path / "tracked").symlink_to(elsewhere)
    kiosk.land()
    kiosk.write({"var/rows": "mine", "node_modules/x/rows": "mine"})
    (kiosk.path / "ignored-in").symlink_to(kiosk.path / "var")
    (kiosk.path / "ignored-out").symlink_to(os.path.relpath(elsewhere, kiosk.path))
    (kiosk.path / "node_modules/linked").symlink_to(elsewhere)
    folders = ["tracked", "ignored-in", "ignored-out", "node_modules/x", "node_modules/linked"]
    comparison = compare()
    for top in map(ready, (comparison.head, comparison.checkouts.at(comparison.base))):
        assert {(top / folder / "rows").read_text() for folder in folders} == {"mine"}
        for folder in folders:
            (top / folder / "rows").write_text("wiped")
    assert {(kiosk.path / folder / "rows").read_text() for folder in folders} == {"mine"}


def test_the_paths_in_a_dotenv_lead_to_copies(kiosk, compare, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    (home / "my rows.db").write_text("mine")
    kiosk.write({".gitignore": ".env\n"})
    kiosk.land()
    moved = [
        "A={top}/dev.db",
        'B="sqlite:///{home}/my rows.db?mode=rwc"',
        "export C=file:{home}/new.db # made at the start",
    ]
    kept = [
        "E=/api/v1",
        "F=http://localhost/tmp/a.db",
        "G=/bin/sh",
        "H=/dev/null",
        "API_KEY=k3y-k3y",
    ]
    kiosk.write(
        {".env": "\n".join([*moved, "D=~/new.db", *kept]).format(top=kiosk.path, home=home)}
    )
    copy = copy_holding(compare().head.top)
    stand_in = copy.outside / home.relative_to("/")
    expected = "\n".join([*moved, "D={home}/new.db", *kept]).format(top=copy.top, home=stand_in)
    assert (copy.top / ".env").read_text() == expected
    assert (stand_in / "my rows.db").read_text() == "mine" and copy.secrets == {"k3y-k3y"}


def test_a_virtual_environment_runs_the_copys_code(kiosk, compare):
    kiosk.write({".gitignore": "env/\n"})
    kiosk.land()
    kiosk.write({"env/pyvenv.cfg": "", "env/lib/shop.pth": f"{kiosk.path}/src"})
    top = ready(compare().head)
    assert (top / "env/lib/shop.pth").read_text() == f"{top}/src"


def test_of_a_large_folder_only_small_and_named_files_are_copied(kiosk, compare, monkeypatch):
    monkeypatch.setattr("triage.vcs.ignored.MAX_COPIED_BYTES", 5000)
    ignored = "media/*\n!media/.keep\nfilm.mp4\n"
    kiosk.write({".gitignore": ignored, "media/.keep": "", "where.py": "open('media/geo.bin')"})
    kiosk.land()
    kiosk.write({"media/a.png": "a", "media/geo.bin": "g" * 5000, "media/film.mp4": "f" * 5000})
    top = compare().head.top
    assert {file.name for file in (top / "media").iterdir()} == {".keep", "a.png", "geo.bin"}
    assert "film.mp4" in copy_holding(top).warnings[0]


def test_any_pieces_can_be_reverted_and_put_back(kiosk, compare):
    kiosk.edit("till.py", "import socket\n", "")
    kiosk.edit("till.py", "PRICE * count\n", "0\n# the end")
    kiosk.write({"new.py": "new", "serve.py": None})
    kiosk.git("mv", "pages.py", "views.py")
    comparison = compare()
    units, top = cut(comparison.changes), comparison.head.top
    head = contents(top)
    with reverted(comparison, [p for p in units if "socket" in p.removed]):
        assert "import socket" in (text := (top / "till.py").read_text()) and "the end" in text
    with reverted(comparison, units):
        assert contents(top) == contents(comparison.checkouts.at(comparison.base).top)
    assert contents(top) == head


def test_a_link_that_the_app_planted_is_neither_read_nor_written_through(kiosk, compare, tmp_path):
    kiosk.edit("till.py", "15", "16")
    comparison, outside = compare(), tmp_path / "outside"
    outside.write_text("private")
    (comparison.head.top / "till.py").unlink()
    (comparison.head.top / "till.py").symlink_to(outside)
    assert comparison.head.read("till.py") is None
    with reverted(comparison, cut(comparison.changes)):
        assert outside.read_text() == "private"


@pytest.mark.parametrize(
    ("file", "line", "records"),
    [
        ("db/users.json", '{"name": "Ada"}', True),
        ("prisma/seed.ts", "{ name: 'Ada' },", True),
        ("fill.js", "{ name: 'Ada' },", True),
        ("people.yaml", "- Ada", True),
        ("server/db.js", "INSERT INTO users VALUES (1, 'Ada');", True),
        ("server/db.js", "run('INSERT INTO users VALUES (?, ?)', id, name)", False),
        ("db/seed.sql", "CREATE TABLE users (id);", False),
        ("src/data/store.js", "return []", False),
        ("locales/en.csv", "hello,Hello", False),
        ("data/config.json", '{"limit": 1}', False),
    ],
)
def test_records_are_told_from_code(kiosk, compare, file, line, records):
    kiosk.edit("intently.yaml", "  start:", "  reset: node ./fill.js\n  start:")
    kiosk.write({"fill.js": "load('people.yaml')\n"})
    kiosk.land()
    kiosk.write({file: line})
    comparison = compare()
    [unit] = cut(comparison.changes)
    assert changes_records(unit, comparison.head, started=True) == records
