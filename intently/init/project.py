"""The steps of `intently init`. It can be run again: it adds only what is missing."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ghapp.action import workflow
from intently.authoring.secrets import declared_secrets
from intently.authoring.yaml_text import yaml_text
from intently.init import tools
from intently.init.files import Files
from intently.init.first_test import AppNotStarted, NoFirstTest, write_first_test
from intently.init.recipes import Recipe, find_recipe
from runner.errors import UserError
from runner.runner import NOTES
from runner.suite.project import Project, load_project
from runner.suite.settings import FILE_NAME, AppSettings, Settings
from triage.vcs.git import Repo

NO_APP = """\
# app:
#   start: npm start              # a shell command that serves the app on $PORT
#   reset: npm run seed           # puts its data back, before each start
#   url: http://localhost:3000    # instead of start: an app that already runs
"""
NOT_THE_APP = ["/*.md", ".agents/", ".claude/", ".codex/", ".mcp.json", ".vscode/"]
"""The `ignore` of new settings. Markdown below the top is not in it, since it may be a page."""


@dataclass(frozen=True)
class InitOptions:
    config: Path | None = None
    start: str | None = None
    url: str | None = None
    workflow: bool = False
    agents: bool = True


@dataclass(frozen=True)
class _Outcome:
    next_step: str
    app_works: bool
    failed: bool = False


async def init(options: InitOptions, say: Callable[[str, str], None]) -> bool:
    """Set a project up. Returns False if it has an app, and no first test could be written."""
    path = _settings_path(options.config)
    repo = None
    with suppress(UserError):
        repo = Repo.open(path.parent)
    if not (options.config or options.start or options.url or path.exists()):
        _refuse_subfolder(path.parent, repo)
    files = Files(repo.path if repo else path.parent, say)
    pages = _write_settings(files, path, options)
    project = load_project(path)
    secrets = tuple(declared_secrets(project))
    if not (project.tests_folder / NOTES).exists():
        files.create(project.tests_folder / NOTES, tools.skill_file("_notes"))
    tools.point_editors(files, project)
    if options.workflow:
        _write_workflow(files, repo, path, secrets)
    if whose := _whose_data(project.settings.app):
        say("data", whose)
    outcome = await _first_test(project, pages, say)
    if options.agents and outcome.app_works:
        tools.install_for_agents(files, project, secrets)
        if not shutil.which("intently"):
            say("note", "agents start `intently mcp`, and `intently` is not on PATH here")
    elif options.agents:
        say("skipped", "the files for coding agents, which are written once the app has started")
    say("next", outcome.next_step)
    return not outcome.failed


def _whose_data(app: AppSettings) -> str | None:
    """What the tests will write to, said before the first one runs."""
    if not (app.start or app.url):
        return None
    if app.is_reset:
        how = "that `app.reset` puts back before each start" if app.reset else "in $INTENTLY_DATA"
        return f"tests use the data {how}. A guess at a changed button may write to it"
    whose = f"of the app at {app.url}" if app.url else "that the app is set to use, so your own"
    if app.disposable:
        return f"tests, and guesses too (`app.disposable`), will write to the data {whose}"
    advice = ". To give them their own, keep it in $INTENTLY_DATA" if app.start else ""
    return f"tests will write to the data {whose}, though only as their steps say{advice}"


def _settings_path(config: Path | None) -> Path:
    path = config or Path(FILE_NAME)
    path = path / FILE_NAME if path.is_dir() else path
    if not path.absolute().parent.is_dir():
        raise UserError(f"{path.parent}: there is no such folder")
    return path.absolute().parent.resolve() / path.name


def _refuse_subfolder(folder: Path, repo: Repo | None) -> None:
    """Refuse a folder that has no app while one above it has: the user is in the wrong place."""
    tests, top = Settings().tests, repo.path if repo else folder.parent
    if find_recipe(folder, tests):
        return
    for above in (each for each in folder.parents if each.is_relative_to(top)):
        is_project = (above / FILE_NAME).exists()
        with suppress(UserError):  # another folder's broken package.json is not ours to report
            is_project = is_project or find_recipe(above, tests) is not None
        if is_project:
            raise UserError(
                f"no app was recognised here, and the project seems to be {above}. "
                "Run `intently init` there, or give --start, --url or --config for one here"
            )


def _write_settings(files: Files, path: Path, options: InitOptions) -> tuple[str, ...]:
    """Write the settings, unless they are there. Returns the pages that the first test may open."""
    given = {key: value for key, value in (("start", options.start), ("url", options.url)) if value}
    tests = Settings().tests
    if path.exists():
        if given:
            raise UserError(f"{path.name} exists, and is never overwritten. Set `app` in it")
        with suppress(UserError):
            return (find_recipe(path.parent, tests) or Recipe("", {})).pages
        return ("/",)
    recipe = Recipe("", given) if given else find_recipe(path.parent, tests)
    text = tools.modeline(f"{tests}/{tools.FOLDER}", "settings") + "version: 1\n"
    text += yaml_text({"app": recipe.app}) if recipe else NO_APP
    if recipe and recipe.what:
        files.say("found", recipe.what)
    for note in recipe.notes if recipe else ():
        files.say("note", note)
    files.create(path, text + yaml_text({"ignore": NOT_THE_APP}))
    for name, content in (recipe.files if recipe else {}).items():
        files.create(path.parent / tests / name, content)
    return recipe.pages if recipe else ("/",)


def _write_workflow(files: Files, repo: Repo | None, path: Path, secrets: tuple[str, ...]) -> None:
    text = workflow.workflow_text(
        _default_branch(repo), path.relative_to(files.top).as_posix(), secrets
    )
    target = files.top / workflow.PATH
    if workflow.UNKNOWN_ACTION in text and not target.exists():
        files.say(
            "note", f"in {workflow.PATH}, put the Action's name for {workflow.UNKNOWN_ACTION}"
        )
    files.create(target, text)


def _default_branch(repo: Repo | None) -> str:
    """The remote's default branch, or else `main` or `master`. The user may be on another."""
    if repo is None:
        return "main"
    with suppress(UserError):
        return repo.line("symbolic-ref", "--short", "refs/remotes/origin/HEAD").partition("/")[2]
    usual = repo.line("branch", "--list", "--format=%(refname:short)", "main", "master").split()
    return usual[0] if usual else repo.line("branch", "--show-current") or "main"


async def _first_test(
    project: Project, pages: tuple[str, ...], say: Callable[[str, str], None]
) -> _Outcome:
    app, again = (
        project.settings.app,
        f"`app` in {project.document.file}, and run `intently init` again",
    )
    if project.test_files():
        return _Outcome("intently run", app_works=True)
    if not (app.start or app.url):
        return _Outcome(f"no app was recognised: set {again}", app_works=False)
    say("opening", f"the app, with: {app.start}" if app.start else "the app")
    try:
        file = await write_first_test(project, pages, tools.modeline(tools.FOLDER, "test"))
    except NoFirstTest as why:
        say("failed", str(why))
        return _Outcome(f"mend {again}", not isinstance(why, AppNotStarted), failed=True)
    say("wrote", f"{file}, which passes")
    return _Outcome("intently run", app_works=True)
