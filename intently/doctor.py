"""What `intently doctor` looks at. Each probe tries the real thing."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ghapp.probe import Probe
from runner.app.lifecycle import AppDidNotStart
from runner.app.log import tail
from runner.app.scratch import temporary_folder
from runner.browser.launch import Browsers, open_browsers
from runner.errors import UserError
from runner.model import KEY
from runner.runner import Options, Runner, open_runner
from runner.suite.files import lock_file
from runner.suite.loader import Test, load_tests
from runner.suite.lock import NO_LOCK
from runner.suite.project import Project, load_project
from runner.suite.variables import OUTSIDE, references


async def examine(config: Path | None, *, needs_project: bool) -> list[Probe]:
    probes = [
        Probe("git", bool(git := shutil.which("git")), git or "install it, for `intently check`")
    ]
    try:
        project = load_project(config)
    except UserError as error:
        async with open_browsers("chromium") as browsers:
            probes.append(await _browser(browsers))
        if needs_project:
            probes.append(Probe("settings", False, str(error)))
        return probes
    with temporary_folder() as out:
        async with open_runner(project.settings, out) as runner:
            browser = await _browser(runner.browsers)
            settings = Probe("settings", True, str(project.root / project.document.file))
            probes += [browser, settings, *_tests(project)]
            if browser.ok:
                probes.append(await _app(runner, project))
    needed = "not set; only new `do` steps and expectations with no exact key need it"
    return [*probes, Probe("model", True, f"{KEY} is {'set' if os.environ.get(KEY) else needed}")]


async def _browser(browsers: Browsers) -> Probe:
    try:
        await browsers.get()
    except UserError as error:
        return Probe("browser", False, str(error))
    return Probe("browser", True, browsers.version)


def _tests(project: Project) -> Iterator[Probe]:
    try:
        tests = load_tests(project)
    except UserError as error:
        yield Probe("tests", False, f"{error}\n`intently lint` lists the errors of every file")
        return
    if not tests:
        none = f"there is none below {project.settings.tests}/. `intently init` writes a first one"
        yield Probe("tests", False, none)
        return
    unlocked = {lock_file(f) for test in tests for f, lock in test.locks.items() if lock is NO_LOCK}
    note = f", {len(unlocked)} with no lock yet; `intently run` writes them" if unlocked else ""
    yield Probe("tests", True, f"{len({test.file for test in tests})} valid{note}")
    unset = sorted(name for name in _outside_names(project, tests) if not os.environ.get(name))
    yield Probe("variables", not unset, f"set {', '.join(unset)}" if unset else "none is missing")


def _outside_names(project: Project, tests: list[Test]) -> set[str]:
    written = [project.document.value, *(s.document.value for test in tests for s in test.scripts)]
    return {found[2] for name in references(written) if (found := OUTSIDE.fullmatch(name))}


async def _app(runner: Runner, project: Project) -> Probe:
    try:
        async with runner.start(project, [], Options()):
            return Probe("app", True, "it answers" if project.settings.app.url else "it starts")
    except AppDidNotStart as problem:
        lines = [str(problem), *tail(problem.log)]
        return Probe("app", False, runner.redact("\n".join(lines)))
    except UserError as error:
        return Probe("app", False, str(error))
