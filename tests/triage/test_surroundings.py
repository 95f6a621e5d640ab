"""What an app finds around it in the copies of head and base."""

import hashlib
import os
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.repo import GitRepo
from triage.diagnose.revert import reverted
from triage.diagnose.units import cut
from triage.vcs.checkout import open_checkouts
from triage.vcs.comparison import Comparison
from triage.vcs.git import Repo


@pytest.fixture
def repo(tmp_path):
    repo = GitRepo(tmp_path / "repo")
    repo.commit({"intently.yaml": "version: 1\n", ".gitignore": "local/\n"})
    return repo


@contextmanager
def copies(repo, base, head=None):
    git, out = Repo.open(repo.path), repo.path / ".intently"
    with open_checkouts(git, "intently.yaml", out, local=head is None) as checkouts:
        comparison = Comparison.between(checkouts, base, head, "main")
        yield comparison, comparison.head, checkouts.at(base)


def shell(checkout, command):
    return subprocess.check_output(command, shell=True, cwd=checkout.top, text=True).split()


def test_git_tells_each_copy_its_own_version_and_writes_nothing_back(repo):
    repo.git("tag", "--annotate", "v1", "--message", "One")
    repo.git("remote", "add", "origin", "https://ada:s3cret@example.com/shop.git")
    first, second = repo.git("rev-parse", "HEAD"), repo.commit({"a": "1"})
    repo.write({"a": "2"})
    with copies(repo, first) as (_, head, base):
        ask = "git describe --dirty; git rev-list --count HEAD; git remote get-url origin"
        origin = "https://example.com/shop.git"
        assert shell(head, ask) == [f"v1-1-g{second[:7]}-dirty", "2", origin]
        assert shell(base, ask) == ["v1", "1", origin]
        shell(head, "git add -A; git tag v2; git tag -d v1")
    assert (repo.git("tag"), repo.git("status", "--short")) == ("v1", "M a")


def test_base_gets_the_content_of_lfs_files_or_says_that_it_lacks_it(repo):
    def pointer(content, fetched):
        oid = hashlib.sha256(content.encode()).hexdigest()
        if fetched:
            repo.write({f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}": content})
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 3\n"

    old = repo.commit({"logo": pointer("old", True), "film": pointer("far", False)})
    new = repo.commit({"logo": pointer("new", True), "film": None})
    with copies(repo, old, new) as (comparison, head, base):
        assert (head.text("logo"), base.text("logo")) == ("new", "old")
        assert not head.lacks and "film is only a pointer" in base.lacks[0]
        with reverted(comparison, cut(comparison.changes)):
            assert head.text("logo") == "old"


def test_the_users_filters_apply_to_base_in_a_local_check_only(repo):
    for way in ("clean", "smudge"):
        repo.git("config", f"filter.cipher.{way}", "tr a-z n-za-m")
    attributes = "key filter=cipher\n*.bat eol=crlf\n"
    commit = repo.commit({".gitattributes": attributes, "key": "open", "a.bat": "x\r\n"})
    with copies(repo, commit) as (_, head, base):
        assert (base.text("key"), base.text("a.bat")) == (head.text("key"), "x\r\n")
    with copies(repo, commit, commit) as (_, head, _):
        assert head.text("key") == "bcra"


def test_a_submodule_has_its_own_commit_and_ignored_files_and_can_be_reverted(repo, tmp_path):
    theme = GitRepo(tmp_path / "theme")
    theme.commit({"a.css": "old", "gone.css": "", ".gitignore": "*.key\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", theme.path, "theme")
    first = repo.commit()
    theme.commit({"a.css": "new", "gone.css": None, "new.css": ""})
    repo.git("-C", "theme", "pull", "--quiet")
    repo.write({"theme/font.key": "k"})
    look = "git submodule update --init; cd theme; ls; cat a.css"
    with copies(repo, first) as (comparison, head, base):
        assert shell(head, "cd theme; ls; cat a.css") == ["a.css", "font.key", "new.css", "new"]
        assert shell(base, look)[-4:] == ["a.css", "font.key", "gone.css", "old"]
        with reverted(comparison, cut(comparison.changes)):
            assert shell(head, "cd theme; ls; cat a.css")[2:] == ["gone.css", "old"]
        assert head.text("theme/a.css") == "new"
    repo.git("clone", "--quiet", ".", tmp_path / "clone")
    repo.path = tmp_path / "clone"
    with copies(repo, first, first) as (_, head, _):
        assert "The submodule theme is empty" in head.lacks[0]


@pytest.mark.parametrize(
    ("content", "on_head", "on_base"),
    [
        ('x("Closed today")', False, False),
        ('x("Open all night")', True, False),
        ('x("Closed today"),y("Open all night")', True, False),
    ],
)
def test_a_build_is_known_by_its_content_whatever_its_age(repo, content, on_head, on_base):
    base = repo.commit({"src/sign.js": 'show("Closed today");\n'})
    repo.write({"src/sign.js": 'show("Open all night");\n', "local/app.js": content})
    os.utime(repo.path / "src/sign.js", (1, 1))
    with copies(repo, base) as (_, head, base):
        assert [bool(each.read("local/app.js")) for each in (head, base)] == [on_head, on_base]
        assert on_head or "this change took out of src/sign.js" in head.lacks[0]
        assert "local/app.js was left out of the copy of commit" in base.lacks[0]
        (base.top / "local").mkdir()  # as its own build would
        assert not base.lacks


def test_so_is_one_with_an_unknown_name_unless_another_source_has_that_text(repo):
    base = repo.commit({"a.txt": "The shop is closed\n", "b.txt": "The tea is too cold\n"})
    repo.write({"a.txt": "The shop is open\n", "b.txt": "The tea is hot\n"})
    repo.write({"c.txt": "The tea is too cold\n"})
    repo.write({"local/sign.pack": "The shop is closed", "local/tea.pack": "The tea is too cold"})
    with copies(repo, base) as (_, head, _):
        assert shell(head, "ls local") == ["tea.pack"]


def test_the_limit_on_ignored_files_holds_for_a_folder_and_all_below_it(repo, monkeypatch):
    monkeypatch.setattr("triage.vcs.ignored.MAX_COPIED_BYTES", 10_000)
    base = repo.commit({".gitignore": "up/*\n!up/.keep\n", "up/.keep": ""})
    repo.write({f"up/{year}/film.mp4x{year}": "f" * 5000 for year in range(5)})
    with copies(repo, base) as (_, head, _):
        assert len(list(head.top.glob("up/*/*"))) == 2


def test_reverts_start_no_git_process_after_the_first(repo, monkeypatch):
    base = repo.commit({f"src/{n}": "old" for n in range(30)} | {"was-file": "f", "was-dir/a": ""})
    repo.write({"was-file": None, "was-dir/a": None})
    (repo.path / "was-dir").rmdir()
    repo.write({f"src/{n}": "new" for n in range(30)} | {"was-file/a": "", "was-dir": "d"})
    with copies(repo, base) as (comparison, head, _):
        started, popen = [], Repo.popen
        monkeypatch.setattr(Repo, "popen", lambda *a, **k: started.append(a) or popen(*a, **k))
        for _ in range(3):
            with reverted(comparison, cut(comparison.changes)):
                assert [head.text(f) for f in ("src/7", "was-file", "was-dir")] == ["old", "f", ""]
            assert (head.text("src/7"), head.text("was-dir")) == ("new", "d")
            assert head.read("was-file/a") == b""
        assert len(started) <= 3
