"""All that a check can know from git and the test files, before it runs anything."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from runner.errors import UserError
from runner.result import Commits, Selection
from runner.shards import parse_shard, pick
from runner.suite.loader import Test, load_tests
from runner.suite.settings import Settings
from triage.change import Change, CheckOptions, trusted_settings
from triage.fix.offer import FixMaker
from triage.policy.settings import with_trusted
from triage.policy.weakening import Weakened, find_weakened, idle_protection
from triage.selection import Choice, choose
from triage.served import LocalServer, server_to_watch
from triage.vcs.checkout import Checkouts
from triage.vcs.comparison import Comparison


@dataclass(frozen=True)
class CheckPlan:
    comparison: Comparison
    commits: Commits
    trusted: Settings
    """Base's settings."""
    selection: list[Selection]
    unused: Mapping[str, frozenset[str]]
    """By test file, the changed files that the map shows it did not use before the change."""
    tests: list[Test]
    """Those to run."""
    secrets: set[str]
    """The names that any test declares. A log or the diff may hold one of an unselected test."""
    weakened: list[Weakened]
    server: LocalServer | None
    """The server at a fixed `app.url`, which has yet to show that it runs the change."""
    fix_maker: FixMaker
    warnings: list[str]


def make_plan(checkouts: Checkouts, change: Change, options: CheckOptions) -> CheckPlan:
    repo = checkouts.repo
    shard = parse_shard(options.shard) if options.shard else None
    commit = repo.resolve(change.head or "HEAD")
    base = repo.merge_base(change.base, change.head or "HEAD") if change.base else None
    base_name = change.base_name or change.base or "the branch"
    head = commit if change.head else None
    comparison = Comparison.between(checkouts, base, head, base_name)
    trusted, warnings = _trusted(change, comparison)
    project = with_trusted(comparison.head.project, trusted)
    if project.settings.app != comparison.head.project.settings.app:
        warnings.append(
            f"`app.url`, `headers` and `disposable` are {base_name}'s until this merges"
        )
    tests = load_tests(comparison.head.project)
    weakened = find_weakened(comparison, tests, trusted)
    for weakening in (weakening for each in weakened for weakening in each.weakenings):
        weakening.accepted = options.accept_weakened or weakening.id in options.accepted
    if not tests and not any(w.kind == "emptied" for each in weakened for w in each.weakenings):
        folder = project.settings.tests
        raise UserError(f"there are no tests below {folder}/. `intently init` writes a first one")
    if tests and all(test.script.skip for test in tests):
        warnings.append("Every test is skipped, so nothing was checked")
    warnings += idle_protection(comparison, tests, trusted)
    comparison = replace(comparison, head=replace(comparison.head, project=project))
    choice = _choose(comparison, tests, change, options)
    chosen = {each.file for each in choice.selection if each.selected}
    ours = pick(tests, shard, project) if shard else tests
    return CheckPlan(
        comparison,
        Commits(
            head=commit,
            branch=None if change.head else repo.branch(),
            uncommitted=not change.head and repo.has_changes(),
            base=base,
            base_name=base and base_name,
            folder=change.folder,
        ),
        trusted,
        choice.selection,
        choice.unused,
        [test for test in ours if test.file in chosen],
        {name for test in tests for name in test.secret_names},
        weakened if not shard or shard.index == 1 else [],
        None if options.url else server_to_watch(comparison, tests, trusted),
        FixMaker.prepare(comparison, trusted.tests),
        warnings + choice.warnings,
    )


def _trusted(change: Change, comparison: Comparison) -> tuple[Settings, list[str]]:
    trusted, error = trusted_settings(change, comparison.head.project.settings)
    return trusted, [f"{comparison.base_name}'s settings were not used: {error}"] if error else []


def _choose(
    comparison: Comparison, tests: list[Test], change: Change, options: CheckOptions
) -> Choice:
    files = list(dict.fromkeys(test.file for test in tests))
    if options.run_all or not comparison.base:
        return Choice([Selection(file=f, selected=True, reason="a full run") for f in files])
    return choose(
        comparison.head.project,
        tests,
        comparison.changes,
        repo=comparison.checkouts.repo,
        config=change.config,
        head=comparison.head.commit,
        base=comparison.base,
        map_file=options.map_file,
        deployed=bool(options.url),
    )
