"""The audit of a project's tests, on the working tree."""

from collections.abc import Callable
from pathlib import Path

from intently.api import FilePath, as_path
from intently.api.running import choose_tests
from runner.app.lifecycle import AppDidNotStart
from runner.errors import UserError
from runner.report import prepare_out, write_reports
from runner.report.commands import Commands
from runner.result import Result, TestResult
from runner.runner import Options, open_runner
from runner.suite.loader import load_tests
from runner.suite.project import load_project
from triage.gaps.audit import Audit


async def audit(
    *paths: FilePath,
    config: FilePath | None = None,
    out: FilePath | None = None,
    progress: Callable[[TestResult], None] | None = None,
    note: Callable[[str], None] | None = None,
) -> Result:
    """Run tests, then break each step of those that pass. `weak` lists what goes unnoticed."""
    project = load_project(as_path(config))
    tests = choose_tests(project, load_tests(project, [Path(path) for path in paths]))
    if not project.settings.app.may_be_damaged(None):
        raise UserError(
            "an audit breaks steps on purpose, so it needs data that may be damaged. "
            "Give `app` a `reset` command, or set `disposable: true`",
            project.document.place(("app",)),
        )
    folder = prepare_out(as_path(out), project.root)
    async with open_runner(project.settings, folder, progress=progress) as runner:
        suite = await runner.run(project, tests, Options(update=True))
        auditing = Audit(runner, project, note=note)
        try:
            for test, outcome in zip(tests, suite.tests, strict=True):
                if outcome.status in ("passed", "healed"):
                    await auditing.add(test.with_locks(suite.locks))
        except AppDidNotStart as problem:
            raise UserError(runner.redact(f"the audit could not go on: {problem}")) from None
        result = runner.result(suite.tests)
    result.weak = auditing.weak
    result.warnings += auditing.warnings
    write_reports(result, folder, Commands.here(folder, as_path(config)))
    return result
