"""The apps of the benchmark, each put in a git repository with its recipe from the manual."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from runner.suite.loader import load_tests
from runner.suite.project import Project
from triage.selection import select
from triage.selection.impact import Learned
from triage.selection.map import Map
from triage.selection.tree import SourceTree
from triage.vcs.diff import changed_files
from triage.vcs.git import Repo

HERE = Path(__file__).parent
PROJECT = HERE.parent.parent
CACHE = PROJECT / ".cache/bench-selection"
ADMIN = "django/contrib/admin"
LITTER = shutil.ignore_patterns(".intently", "__pycache__", "locale", "gis")


@dataclass(frozen=True)
class Subject:
    lay_out: Callable[[Path], None]
    files: list[str]
    """Where faults go."""
    inside: int
    """How many go inside function bodies."""
    outside: int


def shop(repo: Path) -> None:
    shutil.copytree(PROJECT / "examples/shop", repo, ignore=LITTER)
    _follow_recipe("Python", repo)


def django(repo: Path) -> None:
    """Django's own source is the app's: it is committed, and the faults go into it."""
    packages = _python_packages("django", "5.2.7")
    shutil.copytree(HERE / "django", repo, ignore=LITTER)
    for package in ("django", "asgiref", "sqlparse"):
        shutil.copytree(packages / package, repo / package, ignore=LITTER)
    shutil.copytree(packages / "django/conf/locale/en", repo / "django/conf/locale/en")
    shutil.copy(packages / "django/conf/locale/__init__.py", repo / "django/conf/locale")
    _follow_recipe("Python", repo)
    with (repo / ".coveragerc").open("a") as file:  # reporting on all of Django is slow
        file.write(f"[report]\ninclude = {ADMIN}/*\n")


def notes(repo: Path) -> None:
    """A minified Vite build of TypeScript, in front of a Node server."""
    shutil.copytree(HERE / "notes", repo, ignore=LITTER)
    os.environ["NOTES_MODULES"] = str(_node_modules("notes"))
    _follow_recipe("Node", repo)


def desk(repo: Path) -> None:
    """A server-rendered Flask app, with templates, a translation and a data file."""
    shutil.copytree(HERE / "desk", repo, ignore=LITTER)
    paths = [str(_python_packages("flask", "3.1.2")), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    _follow_recipe("Python", repo)


def planner(repo: Path) -> None:
    """A React app in one minified Vite bundle."""
    shutil.copytree(HERE / "planner", repo, ignore=LITTER)
    os.environ["PLANNER_MODULES"] = str(_node_modules("planner"))


def use_this_environment() -> None:
    """Make the recipes' `python` and `coverage` this environment's."""
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or Django is compiled at every start


def commit_all(repo: Path) -> None:
    git = "git -c user.name=bench -c user.email=bench@example.com"
    subprocess.run(f"git init -q && git add . && {git} commit -qm App", shell=True, cwd=repo)


def selected_tests(project: Project, known: Map, tree: type[SourceTree] = SourceTree) -> set[str]:
    """Return the tests that the working tree's change selects."""
    repo = Repo(project.root)
    changes = changed_files(repo, "HEAD")
    learned = Learned(known, changes, tree(repo, known.commit, "", changes, repo.entries("HEAD")))
    choices = select(project, load_tests(project), changes, learned).selection
    return {choice.file for choice in choices if choice.selected}


def _python_packages(name: str, version: str) -> Path:
    packages = CACHE / name
    if not packages.exists():
        install = ["uv", "pip", "install", "--quiet", "--python", sys.executable, "--target"]
        subprocess.run([*install, str(packages), f"{name}=={version}"], check=True)
    return packages


def _node_modules(app: str) -> Path:
    modules = CACHE / app / "node_modules"
    if not modules.exists():
        modules.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(HERE / app / "package.json", modules.parent)
        subprocess.run(["npm", "install", "--silent"], cwd=modules.parent, check=True)
    return modules


def _follow_recipe(language: str, repo: Path) -> None:
    manual = (PROJECT / "docs/selection.md").read_text("utf-8")
    recipe = manual.partition(f"\n### {language}\n")[2].partition("\n##")[0]
    for name, text in re.findall(r"(?s)```\w+\n# (\S+)\n(.*?)```", recipe):
        with (repo / name).open("a", encoding="utf-8") as file:
            file.write(text)


SUBJECTS = {
    "shop": Subject(shop, ["seed.py", "shop/*.py", "web/js/*", "web/*.html", "web/*.css"], 32, 8),
    "django": Subject(
        django,
        [
            *(f"{ADMIN}/{name}.py" for name in ("options", "sites", "helpers", "utils", "actions")),
            *(f"{ADMIN}/views/main.py", f"{ADMIN}/templatetags/*.py"),
            *(f"{ADMIN}/static/admin/js/{name}.js" for name in ("actions", "Select*")),
            f"{ADMIN}/templates/admin/*.html",
        ],
        18,
        2,
    ),
    "notes": Subject(notes, ["src/*.ts", "server/*.js", "index.html"], 12, 2),
}
