import os

import pytest

from runner.errors import UserError
from tests.support.repo import GitRepo
from triage.change import read_settings
from triage.vcs.checkout import export_commit, export_working_tree
from triage.vcs.diff import FileChange, Hunk, changed_files
from triage.vcs.git import Repo

LINES = "".join(f"line {n}\n" for n in range(1, 11))


@pytest.fixture
def repo(tmp_path):
    return GitRepo(tmp_path / "repo")


def listing(folder):
    return sorted(str(p.relative_to(folder)) for p in folder.rglob("*") if not p.is_dir())


def test_mistakes_say_how_to_mend_them(repo, tmp_path):
    with pytest.raises(UserError, match="not in a git repository"):
        Repo.open(tmp_path)
    git = Repo.open(repo.path)
    with pytest.raises(UserError, match="no commit yet"):
        git.resolve("main")
    repo.commit({"a": "a"})
    with pytest.raises(UserError, match=r"no commit `master`\. Did you mean `main`"):
        git.resolve("master")
    with pytest.raises(UserError, match=r"no commit `mainn`\. Did you mean `main`"):
        git.resolve("mainn")
    with pytest.raises(UserError, match="no commit `--all`"):
        git.resolve("--all")
    repo.git("switch", "--orphan", "other")
    repo.commit({"b": "b"})
    with pytest.raises(UserError, match="no commit in common"):
        git.merge_base("main")


def test_a_shallow_clone_is_told_to_fetch(repo, tmp_path):
    repo.commit({"a": "1"})
    repo.branch()
    repo.commit({"a": "2"})
    repo.git("clone", "--depth=1", "--no-single-branch", repo.path.as_uri(), tmp_path / "clone")
    git = Repo.open(tmp_path / "clone")
    with pytest.raises(UserError, match="Did you mean `origin/main`"):
        git.merge_base("main")
    with pytest.raises(UserError, match="--unshallow"):
        git.merge_base("origin/main")


def test_a_diff_has_renames_deletions_and_line_numbers(repo, tmp_path):
    odd = 'caf\u00e9 "x"\t.txt'
    base = repo.commit({"a": LINES, "gone": "x\n", "old": LINES[::-1], "kind": "k\n", odd: "1"})
    repo.write({"gone": None, "old": None, "kind": None, "new": LINES[::-1], "pic": b"\0\1"})
    (repo.path / "kind").symlink_to("a")
    edited = LINES.replace("line 2\n", "").replace("line 5\n", "line 5\ndiff --git x\r\n")
    head = repo.commit({"a": edited, odd: "2"})
    assert changed_files(Repo.open(repo.bare_clone(tmp_path / "bare")), base, head) == [
        FileChange("a", "a", (Hunk(2, 2, ("line 2",), ()), Hunk(6, 5, (), ("diff --git x",)))),
        FileChange(odd, odd, (Hunk(1, 1, ("1",), ("2",)),)),
        FileChange("gone", None, (Hunk(1, 1, ("x",), ()),)),
        FileChange("kind", "kind"),
        FileChange("old", "new"),
        FileChange(None, "pic"),
    ]


def test_the_working_tree_counts_untracked_files_and_stays_as_it_is(repo, tmp_path):
    base = repo.commit({"a": "1\n", "b": "1\n", "same": "s\n", ".gitignore": "built\n"})
    repo.write({"a": "2\n", "b": None, "web/new": "n\n", "built": "x"})
    os.utime(repo.path / "same", (1, 1))
    GitRepo(repo.path / "inner")
    git, index = Repo.open(repo.path / "web"), (repo.path / ".git/index").read_bytes()
    changes = changed_files(git, base)
    export_working_tree(git, tmp_path / "out")
    assert [(c.old_path, c.new_path) for c in changes] == [
        ("a", "a"),
        ("b", None),
        (None, "web/new"),
    ]
    assert changes[2].hunks == (Hunk(1, 1, (), ("n",)),)
    assert [c.relative_to("web").path for c in changes] == ["../a", "../b", "new"]
    assert listing(tmp_path / "out") == [".gitignore", "a", "same", "web/new"]
    assert (repo.path / ".git/index").read_bytes() == index


def test_an_export_is_the_commit_whatever_its_attributes_say(repo, tmp_path):
    repo.write({"run": "#!/bin/sh\n", ".gitattributes": "* export-ignore filter=x\n"})
    (repo.path / "run").chmod(0o755)
    (repo.path / "link").symlink_to("run")
    commit = repo.commit({"deep/file": "text"})
    repo.git("config", "filter.x.smudge", f"touch {tmp_path}/ran")
    export_commit(Repo.open(repo.path), commit, out := tmp_path / "out")
    assert listing(out) == [".gitattributes", "deep/file", "link", "run"]
    assert os.access(out / "run", os.X_OK) and (out / "link").is_symlink()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["..", ".git", ".GIT"])
def test_a_commit_cannot_write_outside_its_export(repo, tmp_path, name):
    blob = repo.git("hash-object", "-w", "--stdin", input="x")
    inner = repo.git("mktree", input=f"100644 blob {blob}\tconfig\n")
    tree = repo.git("mktree", input=f"040000 tree {inner}\t{name}\n")
    with pytest.raises(UserError, match="no checkout can have"):
        export_commit(Repo.open(repo.path), tree, tmp_path / "out")
    assert not (tmp_path / "config").exists()


def test_settings_are_read_from_a_commit(repo):
    none = repo.commit({"a": "a"})
    some = repo.commit({"web/intently.yaml": "tests: e2e\n"})
    wrong = repo.commit({"web/intently.yaml": "test: e2e\n"})
    assert read_settings(repo.path, none, "web/intently.yaml") is None
    assert read_settings(repo.path, some, "web/intently.yaml").tests == "e2e"
    with pytest.raises(UserError, match=r"intently\.yaml:1: unknown key"):
        read_settings(repo.path, wrong, "web/intently.yaml")
