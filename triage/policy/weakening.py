"""Compares the suite on base with the suite on head, and lists what the change took from it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain

from runner.app.scratch import temporary_folder
from runner.errors import UserError
from runner.result import Weakening
from runner.suite.files import TestFile, is_yaml
from runner.suite.loader import Loader, Test
from runner.suite.project import Project
from runner.suite.settings import Settings, stricter
from runner.suite.steps import Run
from triage.change import salvage_settings
from triage.policy.named_files import named_files
from triage.policy.step_diff import FlatStep, diff_steps
from triage.policy.step_edits import Edit, Grade, flatten, lock_edits, step_edits
from triage.scripts import package_scripts
from triage.selection.patterns import matching
from triage.vcs.checkout import export_commit
from triage.vcs.comparison import Comparison

_LABELS = {"version", "name", "tags", "alone"}
"""The keys of a test that have no say in what it checks."""
_JUDGED_APART = {
    "steps",
    "teardown",
    "login",
    "vars",
    "data",
    "skip",
    "covers",
    "errors",
    "devices",
}


@dataclass(frozen=True)
class Weakened:
    weakenings: list[Weakening]
    originals: list[Test] = field(default_factory=list)
    """Base's version of the test, if it can be run."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Base's `vars`."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Base's version of the uploads and scripts in the tests folder that the change altered."""


def find_weakened(
    comparison: Comparison, tests: Sequence[Test], trusted: Settings
) -> list[Weakened]:
    """List the weakenings. `comparison.head` must have the settings that the change wrote."""
    if not comparison.base or not _may_touch_tests(comparison, tests, trusted):
        return []
    with _base_project(comparison, comparison.base) as base:
        return list(_Suites(comparison, base, tests, trusted).weakened()) if base else []


def idle_protection(comparison: Comparison, tests: Sequence[Test], trusted: Settings) -> list[str]:
    """A warning for each pattern that protects no test, on base or on head."""
    files = {test.file for test in tests} | {comparison.old_name(test.file) for test in tests}
    files |= {comparison.head.project.real_name(test.file) for test in tests}
    files |= {change.path for change in comparison.changes if change.new_path is None}
    project = comparison.head.project
    return idle_patterns(project, [*trusted.protected, *project.settings.protected], list(files))


def idle_patterns(project: Project, patterns: Sequence[str], files: Sequence[str]) -> list[str]:
    """A warning for each pattern of `protected` that matches none of the test `files`."""
    place, warnings = project.document.place(("protected",)), []
    for pattern in dict.fromkeys(patterns):
        try:
            if not matching([pattern.removeprefix("!")], files, place):
                warnings.append(f"`{pattern}` in `protected` matches no test. Mend or remove it.")
        except UserError:
            warnings.append(
                f"`{pattern}` in `protected` is no pattern, so every test is protected."
            )
    return warnings


def _may_touch_tests(comparison: Comparison, tests: Sequence[Test], trusted: Settings) -> bool:
    """Whether the change may edit a test. Most do not, and then need no copy of base."""
    head, folders = comparison.head.project, (f"{trusted.tests}/", f"{comparison.tests_folder}/")
    if any(
        path.startswith(folders) or is_yaml(path) or path.endswith(".lock.json")
        for path in comparison.paths
    ):
        return True
    deleted = any(change.old_path not in (None, change.new_path) for change in comparison.changes)
    if (deleted and trusted.protected) or head.document.file in comparison.paths:
        return True
    used = {"package.json", *(file for test in tests for file in test.inputs)}
    if trusted.protected:
        for test in tests:
            files = named_files(head, flatten(test, head.settings.vars)).values()
            used |= {*files, *map(head.real_name, files)}
    return any(
        path in used or (head.root / path).is_symlink() or (head.root / path).is_dir()
        for path in comparison.paths
    )


@contextmanager
def _base_project(comparison: Comparison, commit: str) -> Iterator[Project | None]:
    """Base's project, or None if it has no settings. Invalid ones are read as far as possible."""
    checkouts, head = comparison.checkouts, comparison.head.project
    if not checkouts.repo.entries(commit, checkouts.config):
        yield None
        return
    try:
        project = checkouts.at(commit).project
    except UserError:
        project = None
    if project:
        yield project
        return
    data = checkouts.repo.read(commit, checkouts.config) or b""
    with temporary_folder() as top:
        export_commit(checkouts.repo, commit, top)
        settings = salvage_settings(data, head.settings)
        yield replace(head, root=top / checkouts.folder, settings=settings)


class _Suites:
    def __init__(
        self, comparison: Comparison, base: Project, tests: Sequence[Test], trusted: Settings
    ) -> None:
        self.comparison, self.base, self.trusted = comparison, base, trusted
        self.head = comparison.head.project
        self.tests: defaultdict[str, list[Test]] = defaultdict(list)
        for test in tests:
            self.tests[test.file].append(test)
        self._loaders: dict[bool, Loader] = {}

    def weakened(self) -> Iterator[Weakened]:
        renamed = {self.comparison.old_name(file): file for file in self.tests}
        ran_on_base = False
        for old_file in self.base.test_files():
            file = old_file if old_file in self.tests else renamed.get(old_file, old_file)
            protected = self._protects(self.trusted, self.base, old_file)
            try:
                old = self._loader(rebuild_locks=not protected).tests(old_file)
            except UserError:
                old = []
            skipped = bool(old and old[0].script.skip)
            ran_on_base |= not skipped
            if protected or not skipped:
                yield from self._weakened_test(old_file, old, file, protected)
        settings = self.head.document.file
        if edits := list(_settings_edits(self.base.settings, self.head.settings)):
            yield Weakened(_listed(settings, settings, edits, protected=False))
        if ran_on_base and all(test.script.skip for test in chain(*self.tests.values())):
            edit = Edit("loosened", "leaves no test that runs", repr(self.base.test_files()))
            [emptied] = _listed(settings, settings, [edit], protected=False)
            yield Weakened([emptied.model_copy(update={"kind": "emptied"})])

    def _loader(self, *, rebuild_locks: bool) -> Loader:
        if rebuild_locks not in self._loaders:
            self._loaders[rebuild_locks] = Loader(self.base, rebuild_locks=rebuild_locks)
        return self._loaders[rebuild_locks]

    def _protects(self, settings: Settings, project: Project, file: str) -> bool:
        place = self.head.document.place(("protected",))
        try:
            return bool(matching(settings.protected, [file, project.real_name(file)], place))
        except UserError:  # the change may be the one that mends the pattern
            return True

    def _weakened_test(
        self, old_file: str, old: list[Test], file: str, protected: bool
    ) -> Iterator[Weakened]:
        new = self.tests.get(file, [])
        edits = list(self._edits(old, new, protected) if old else self._unreadable(old_file, new))
        if protected and new and not self._stays_protected(file):
            edits.append(
                Edit("changed", f"moves the test from {old_file} to where it is not protected")
            )
        if weakenings := _listed(old_file, file, edits, protected=protected):
            originals = [test for test in old if not test.script.skip]
            yield Weakened(weakenings, originals, self.base.settings.vars, self._own_files(old))

    def _stays_protected(self, file: str) -> bool:
        return any(self._protects(s, self.head, file) for s in (self.trusted, self.head.settings))

    def _unreadable(self, old_file: str, new: list[Test]) -> Iterator[Edit]:
        """Base's version cannot be loaded, so nothing shows that head's is as strict."""
        on_base = f"cannot be loaded on {self.comparison.base_name}"
        if not new or new[0].script.skip:
            yield Edit("loosened", f"{'skips' if new else 'removes'} a test that {on_base}")
        else:
            steps = [
                [step.meaning for step in flatten(test, self.head.settings.vars)] for test in new
            ]
            locks = [lock.text() for lock in new[0].locks.values()]
            detail = repr((old_file, new[0].script.document.value, steps, locks))
            yield Edit("changed", f"changes a test that {on_base}", detail)

    def _edits(self, old: list[Test], new: list[Test], protected: bool) -> Iterator[Edit]:
        if not new:
            yield Edit("loosened", f"removes the test: {old[0].script.name or old[0].file}")
            return
        yield from self._heading_edits(old[0].script, new[0].script)
        spare = [test for test in new if not any(_has_row(test, other) for other in old)]
        for test in old:
            twin = next((other for other in new if _has_row(other, test)), None)
            if twin := twin or (spare.pop(0) if spare else None):
                before = flatten(test, self.base.settings.vars)
                after = flatten(twin, self.head.settings.vars)
                steps = diff_steps(before, after)
                yield from step_edits(steps, after, self.comparison.passages)
                yield from lock_edits(steps, test, twin)
                yield from self._file_edits(before, after, protected)
            else:
                yield Edit("loosened", f"removes the data row: {', '.join(test.row.values())}")

    def _heading_edits(self, old: TestFile, new: TestFile) -> Iterator[Edit]:
        if new.skip and not old.skip:
            yield Edit("loosened", f"skips the test: {new.skip}")
        if _narrows(old.covers, new.covers):
            yield Edit("loosened", f"narrows `covers` to {', '.join(new.covers)}")
        if old.devices != new.devices and not (
            old.devices and set(old.devices) <= set(new.devices)
        ):
            kind: Grade = "loosened" if old.devices else "changed"
            yield Edit(kind, f"changes `devices` to [{', '.join(new.devices)}]")
        was = old.errors or self.base.settings.errors
        now = new.errors or self.head.settings.errors
        if stricter(was, now) != now:
            # The check holds the test to base's value, so this hides nothing yet.
            grade: Grade = "upkeep" if old.errors == new.errors else "changed"
            yield Edit(grade, f"changes `errors` from {was} to {now}")
        before, after = (s.model_dump(exclude=_LABELS | _JUDGED_APART) for s in (old, new))
        for key in before:
            if before[key] != after[key]:
                yield Edit("changed", f"changes `{key}`", repr(after[key]))

    def _file_edits(
        self, before: Sequence[FlatStep], after: Sequence[FlatStep], protected: bool
    ) -> Iterator[Edit]:
        for command in (flat.keys["run"] for flat in before if isinstance(flat.step, Run)):
            scripts = package_scripts(self.head, command)
            for name, script in package_scripts(self.base, command).items():
                if scripts.get(name) != script:
                    what = f"changes the script `{name}` of package.json, which a `run` step uses"
                    yield Edit("changed", what, repr(scripts.get(name)))
        now = named_files(self.head, after)
        for name, old_file in named_files(self.base, before).items():
            uploaded = name != old_file
            if uploaded and name not in now:
                continue  # the edit to its step is listed
            file = now.get(name, old_file)
            if (protected or self._is_own(old_file)) and self._differs(old_file, file):
                detail = hashlib.sha256(self._content(self.head, file) or b"").hexdigest()
                if uploaded:
                    yield Edit("changed", f"changes {file}, which it uploads", detail)
                else:
                    yield Edit("loosened", f"changes {file}, which a `run` step uses", detail)

    def _is_own(self, file: str) -> bool:
        """Whether a file of base belongs to the tests. Any other is the app's."""
        return file.startswith(f"{self.base.settings.tests}/")

    def _differs(self, old_file: str, new_file: str) -> bool:
        """Whether a file changed. Git must agree, since a working tree has its own line ends."""
        old, new = self.base.real_name(old_file), self.head.real_name(new_file)
        in_diff = any(f"{new}/".startswith(f"{path}/") for path in self.comparison.paths)
        return (old != new or in_diff) and self._content(self.base, old) != self._content(
            self.head, new
        )

    def _content(self, project: Project, file: str) -> bytes | None:
        """Read a script, which may lie outside the project but not outside the checkout."""
        name = project.real_name(file)
        inside = not self.comparison.checkouts.git_path(name).startswith("../")
        return (
            (project.root / name).read_bytes()
            if inside and (project.root / name).is_file()
            else None
        )

    def _own_files(self, tests: Iterable[Test]) -> dict[str, bytes]:
        steps = [step for test in tests for step in flatten(test, self.base.settings.vars)]
        return {
            file: self._content(self.base, file) or b""
            for file in named_files(self.base, steps).values()
            if self._is_own(file) and self._differs(file, file)
        }


def _has_row(new: Test, old: Test) -> bool:
    return old.row.items() <= new.row.items()


def _narrows(old: list[str], new: list[str]) -> bool:
    """Whether fewer files affect the test now. With no `covers`, every file does."""
    excluded = any(pattern.startswith("!") for pattern in set(new) - set(old))
    return bool(new) and (not old or not set(old) <= set(new) or excluded)


def _settings_edits(old: Settings, new: Settings) -> Iterator[Edit]:
    """Edits to the settings that decide what is tested, in this check or in later ones."""
    for section in ("app", "browser"):
        before, after = (getattr(settings, section).model_dump() for settings in (old, new))
        for key in before:
            if before[key] != after[key]:  # the values may hold credentials
                yield Edit("changed", f"changes `{section}.{key}`", repr(after[key]))
    if old.tests != new.tests:
        yield Edit("changed", f"changes `tests` from {old.tests} to {new.tests}")
    if old.errors != new.errors:
        yield Edit("changed", f"changes `errors` from {old.errors} to {new.errors}")
    if old.ignore != new.ignore:
        yield Edit("changed", f"changes `ignore` to [{', '.join(new.ignore)}]")
    if new.protected[: len(old.protected)] != old.protected or _excludes(new, old):
        yield Edit("changed", f"changes `protected` to [{', '.join(new.protected)}]")


def _excludes(new: Settings, old: Settings) -> bool:
    return any(pattern.startswith("!") for pattern in new.protected[len(old.protected) :])


def _listed(old_file: str, file: str, edits: Iterable[Edit], *, protected: bool) -> list[Weakening]:
    """One weakening for each description, with an id for all the edits that it describes."""
    alike: defaultdict[str, list[Edit]] = defaultdict(list)
    for edit in edits:
        if protected or edit.grade != "upkeep":
            alike[edit.what].append(edit)
    return [
        Weakening(
            file=file,
            what=what,
            kind="loosened" if any(edit.grade == "loosened" for edit in same) else "changed",
            protected=protected,
            id=_digest(old_file, what, *(edit.detail for edit in same)),
        )
        for what, same in alike.items()
    ]


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
