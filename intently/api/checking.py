"""A pull request's whole check, on the working tree."""

from collections.abc import Callable

from intently.api import FilePath, as_path
from runner.errors import require_web_address
from runner.report import prepare_out, write_reports
from runner.report.commands import Commands
from runner.result import Result, TestResult
from runner.suite.project import load_project
from triage import pipeline
from triage.change import Change, CheckOptions
from triage.selection import kept_map
from triage.vcs.git import Repo


async def check(
    base: str,
    *,
    run_all: bool = False,
    accept_weakened: bool = False,
    compare: bool = False,
    url: str | None = None,
    map_file: FilePath | None = None,
    shard: str | None = None,
    config: FilePath | None = None,
    out: FilePath | None = None,
    progress: Callable[[TestResult], None] | None = None,
    note: Callable[[str], None] | None = None,
) -> Result:
    """Select, run, find the cause, and offer a fix. `note` is told as each experiment starts."""
    require_web_address(url)
    project = load_project(as_path(config))
    change = Change.of(project, base)
    Repo(change.repo).merge_base(base)  # a wrong ref must not cost the last check's evidence
    folder = prepare_out(as_path(out), project.root)
    options = CheckOptions(
        url=url,
        run_all=run_all,
        accept_weakened=accept_weakened,
        compare=compare,
        map_file=as_path(map_file) or kept_map(project.root),
        shard=shard,
        progress=progress,
        note=note,
    )
    result = await pipeline.check(change, folder, options)
    write_reports(result, folder, Commands.here(folder, as_path(config)))
    return result
