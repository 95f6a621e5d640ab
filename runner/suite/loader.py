"""Tests that are ready to run: each with its shared flows and locks, and its variables checked."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from runner.errors import Place, UserError, did_you_mean
from runner.suite.files import Flow, StepFile, TestFile, is_flow, is_yaml, lock_file, parse_script
from runner.suite.lock import NO_LOCK, Lock, parse_lock
from runner.suite.project import Project
from runner.suite.settings import Screen
from runner.suite.steps import Block, Condition, Mail, Remember, Run, Step, Stub, Upload, Use, User
from runner.suite.variables import OUTSIDE, SHELL_NAMES, references, secret_names

MAX_FLOW_DEPTH = 10
MAX_STEPS = 5_000


@dataclass(frozen=True)
class Test:
    """One test file, for one data row and one device. It needs no more of the checkout's YAML."""

    script: TestFile
    name: str
    row: Mapping[str, str] = field(default_factory=dict)
    login: Flow | None = None
    flows: Mapping[str, Flow] = field(default_factory=dict)
    """Every shared flow that it reaches, its login too, by file."""
    locks: Mapping[str, Lock] = field(default_factory=dict)
    """By the file of the test or flow that each belongs to."""
    uploads: frozenset[str] = frozenset()
    link_targets: frozenset[str] = frozenset()
    """Where those of its files that are links, or lie in a linked folder, really are."""
    logins: Mapping[str, str] = field(default_factory=dict)
    """The flow's file for each login that its `user` steps may name."""
    device: str | None = None
    """One of its `devices`."""
    reads_outgoing: bool = False
    """It looks at what the app's server sends, or stubs that, so it cannot share the app."""

    @property
    def file(self) -> str:
        return self.script.file

    @property
    def scripts(self) -> list[StepFile]:
        return [self.script, *self.flows.values()]

    @property
    def screen(self) -> Screen:
        """What it overrides of the browser's settings."""
        browser = self.script.browser
        return browser.model_copy(update={"device": self.device}) if self.device else browser

    def with_locks(self, locks: Mapping[str, Lock]) -> "Test":
        return replace(self, locks={**self.locks, **locks})

    def all_steps(self) -> Iterator[Step]:
        """The steps of the test and of every flow that it reaches."""
        for script in self.scripts:
            yield from script.all_steps()

    @property
    def inputs(self) -> set[str]:
        """The files that it is made of: a change to one of them affects it."""
        files = [script.file for script in self.scripts]
        return {*files, *map(lock_file, files), *self.uploads, *self.link_targets}

    @property
    def secret_names(self) -> set[str]:
        return secret_names([script.document.value for script in self.scripts])


def beside(file: str, name: str) -> str:
    """The file that `name` means when it is written in `file`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), name))


def load_tests(
    project: Project, paths: Sequence[Path] = (), *, rebuild_locks: bool = False
) -> list[Test]:
    loader = Loader(project, rebuild_locks=rebuild_locks)
    return [test for file in project.test_files(paths) for test in loader.tests(file)]


class Loader:
    """Reads each flow and lock once. With `rebuild_locks`, a damaged lock counts as empty."""

    def __init__(self, project: Project, *, rebuild_locks: bool = False) -> None:
        self.project = project
        self.rebuild_locks = rebuild_locks
        self._flows: dict[str, Flow] = {}
        self._locks: dict[str, Lock] = {}
        self._by_lock: dict[str, defaultdict[str, list[str]]] = {}
        self.globals = {"unique"}
        document, app = project.document, project.settings.app
        _define(project.settings.vars, self.globals, document.place(("vars",)))
        _check_names([app.url, app.headers], self.globals, document.place(("app",)))

    def tests(self, file: str) -> list[Test]:
        return self.tests_of(parse_script(TestFile, self.project.read(file), file))

    def tests_of(self, script: TestFile) -> list[Test]:
        document = script.document
        known = set(self.globals)
        for index, row in enumerate(script.data):
            place = document.place(("data", index))
            if row.keys() != script.data[0].keys():
                columns = ", ".join(script.data[0])
                raise UserError(f"every row needs the keys of the first: {columns}", place)
            _define(row, known, place)
        _define(script.vars, known, document.place(("vars",)))
        reach = _Reach(self)
        login = self._login(script, reach)
        reach.follow([*script.steps, *script.teardown], known, set(), (script.file,))
        locks = {file: self.lock(file) for file in (script.file, *reach.flows)}
        name = script.name or Path(script.file).stem
        files = {*locks, *map(lock_file, locks), *reach.uploads}
        devices: Sequence[str | None] = script.devices or (None,)
        targets = frozenset(map(self.project.real_name, files)) - files
        return [
            Test(
                script,
                f"{title} [{device}]" if device else title,
                row,
                login,
                reach.flows,
                locks,
                frozenset(reach.uploads),
                targets,
                reach.logins,
                device,
                reach.reads_outgoing,
            )
            for title, row in _rows(name, script.data)
            for device in devices
        ]

    def flow(self, file: str, asked_at: Place) -> Flow:
        if file not in self._flows:
            if not is_flow(file):
                raise UserError("a shared flow's name starts with `_`. Rename it", asked_at)
            self.require(file, asked_at)
            self._flows[file] = parse_script(Flow, self.project.read(file), file)
        return self._flows[file]

    def lock(self, script_file: str) -> Lock:
        file = lock_file(script_file)
        if file not in self._locks:
            self._refuse_shared_lock(script_file)
            self._locks[file] = self._read_lock(file)
        return self._locks[file]

    def _read_lock(self, file: str) -> Lock:
        if not (self.project.root / file).exists():
            return NO_LOCK
        data = self.project.read(file)
        try:
            return parse_lock(data, file)
        except UserError:
            if not self.rebuild_locks:
                raise
            if _is_of_later_version(data):
                problem = "a later release wrote this lock, so it is not rebuilt. Upgrade intently"
                raise UserError(problem, Place(file)) from None
            return NO_LOCK

    def _refuse_shared_lock(self, script_file: str) -> None:
        folder, name = posixpath.split(script_file)
        if folder not in self._by_lock:
            self._by_lock[folder] = defaultdict(list)
            for path in sorted((self.project.root / folder).glob("*")):
                if is_yaml(path.name) and path.is_file():
                    self._by_lock[folder][lock_file(path.name)].append(path.name)
        if len(names := self._by_lock[folder][lock_file(name)]) > 1:
            problem = f"{' and '.join(names)} would share {lock_file(name)}. Rename one"
            raise UserError(problem, Place(posixpath.join(folder, names[-1])))

    def require(self, file: str, asked_at: Place) -> None:
        path, folder = self.project.root / file, self.project.tests_folder
        if not path.resolve().is_relative_to(folder.resolve()):
            tests = self.project.settings.tests
            raise UserError(f"{file} is outside {tests}/. Move it there", asked_at)
        if not path.is_file():
            siblings = [other.name for other in path.parent.glob("*")]
            mend = did_you_mean(path.name, siblings, "Its name is relative to this file")
            raise UserError(f"there is no file {file}. {mend}", asked_at)

    def _login(self, script: TestFile, reach: "_Reach") -> Flow | None:
        if script.login is None:
            return None
        settings = self.project.settings
        if script.login not in settings.logins:
            mend = did_you_mean(script.login, settings.logins, "Add it to `logins` in the settings")
            place = script.document.place(("login",))
            raise UserError(f"unknown login `{script.login}`. {mend}", place)
        return reach.enter_login(script.login)


class _Reach:
    """Walks a test's steps in order, into its flows, and checks what each step refers to."""

    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self.flows: dict[str, Flow] = {}
        self.uploads: set[str] = set()
        self.logins: dict[str, str] = {}
        self.reads_outgoing = False
        self.count = 0
        self._in_login = False

    def follow(
        self, steps: Iterable[Step], known: set[str], params: set[str], stack: tuple[str, ...]
    ) -> None:
        for step in steps:
            self.count += 1
            if self.count > MAX_STEPS:
                raise UserError(f"the test is over the limit of {MAX_STEPS:,} steps", step.place)
            shell = SHELL_NAMES if isinstance(step, Run) else set()
            _check_names(step.written() | {"steps": None}, known | params | shell, step.place)
            if isinstance(step, Stub) or (isinstance(step, Condition) and step.sent):
                self.reads_outgoing = True
            if isinstance(step, Mail) and not self._in_login:  # it runs once, for its own address
                self.reads_outgoing = True
            if isinstance(step, Block):
                self.follow(step.steps, known, params, stack)
            elif isinstance(step, Remember):
                known.add(step.name)
            elif isinstance(step, Upload) and "${" not in step.file:
                file = beside(step.place.file, step.file)
                self.loader.require(file, step.place)
                self.uploads.add(file)
            elif isinstance(step, Use):
                file = beside(step.place.file, step.words)
                self.enter(file, step.values, step.place, known, stack)
            elif isinstance(step, User):
                self._user(step)

    def _user(self, step: User) -> None:
        if self._in_login:
            raise UserError("a login signs in one user. Move this `user` to the test", step.place)
        for name in self.loader.project.settings.logins:
            if name not in self.logins and (name == step.words or "${" in step.words):
                self.logins[name] = self.enter_login(name).file

    def enter_login(self, name: str) -> Flow:
        project = self.loader.project
        place = project.document.place(("logins", name))
        file = posixpath.normpath(f"{project.settings.tests}/{project.settings.logins[name]}")
        self._in_login = True
        flow = self.enter(file, {}, place, set(self.loader.globals), ())
        self._in_login = False
        return flow

    def enter(
        self,
        file: str,
        values: Mapping[str, str],
        place: Place,
        known: set[str],
        stack: tuple[str, ...],
    ) -> Flow:
        if file in stack:
            circle = " → ".join((*stack[stack.index(file) :], file))
            raise UserError(f"a flow includes itself: {circle}. Remove this `use`", place)
        if len(stack) > MAX_FLOW_DEPTH:
            raise UserError(f"flows are nested deeper than the limit of {MAX_FLOW_DEPTH}", place)
        flow = self.flows[file] = self.loader.flow(file, place)
        for name in values.keys() - flow.params:
            mend = did_you_mean(name, flow.params, "Add it to the flow's `params`")
            raise UserError(f"{file} has no parameter `{name}`. {mend}", place)
        for name in flow.params - values.keys():
            raise UserError(f"{file} needs a value for `{name}`. Give it under `with`", place)
        self.follow(flow.steps, known, set(flow.params), (*stack, file))
        return flow


def _is_of_later_version(lock: bytes) -> bool:
    """Whether a later release wrote a lock, which may have conflict markers and not be JSON."""
    text = lock.decode(json.detect_encoding(lock), errors="replace")
    return any(
        int(found) > Lock().version for found in re.findall(r'"version"\s*:\s*(\d{1,9})', text)
    )


def _rows(name: str, data: list[dict[str, str]]) -> list[tuple[str, dict[str, str]]]:
    titled = [
        (f"{name} [{number}: {next(iter(row.values()), '')}]", row)
        for number, row in enumerate(data, 1)
    ]
    return titled or [(name, {})]


def _define(written: Mapping[str, str], known: set[str], place: Place) -> None:
    for name, text in written.items():
        _check_names(text, known, place)
        known.add(name)


def _check_names(value: object, known: set[str], place: Place) -> None:
    for name in references(value):
        if name not in known and not OUTSIDE.fullmatch(name):
            last = name.rpartition(".")[2]
            near = (
                [*known, f"env.{last}", f"secrets.{last}", f"totp.{last}"] if "." in name else known
            )
            otherwise = "Define it under `vars`, use `${env.X}`, or write `$${` for a literal `${`"
            mend = did_you_mean(name, near, otherwise)
            raise UserError(f"unknown variable `${{{name}}}`. {mend}", place)
