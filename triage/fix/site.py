"""One failure, as seen from the test file that would have to be edited."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from runner.result import Attempt, Failure, FixEdit, StepRecord
from runner.suite.files import Flow, StepFile, TestFile, parse_script, step_paths
from runner.suite.loader import Test
from runner.suite.lock import Fingerprint
from runner.suite.steps import Step
from runner.suite.yamlfile import Document, KeyPath
from triage.observed.requests import counterpart
from triage.vcs.comparison import Comparison
from triage.vcs.source import SourceHunk

_ARTICLES = re.compile(r"^(?:the|an?) | (?:button|link|field|checkbox|tab|box|menu)$|[\"“”]", re.I)


@dataclass(frozen=True)
class Located:
    script: StepFile
    path: KeyPath
    step: Step
    record: StepRecord


@dataclass(frozen=True)
class ProposedEdit:
    """An edit that is worth a run."""

    document: Document
    edit: FixEdit
    passage: SourceHunk | None = None
    """The hunk that made it necessary."""
    only_looks: bool = False
    """It changes what a step checks, and not what any step does."""


@dataclass(frozen=True)
class FailureSite:
    test: Test
    attempt: Attempt
    base: Attempt | None
    """A traced run that passed on base."""
    comparison: Comparison
    diff: list[SourceHunk]
    """What the change did to the app's source: not its records, nor its documents."""

    @property
    def failure(self) -> Failure:
        assert self.attempt.failure
        return self.attempt.failure

    @property
    def base_step(self) -> StepRecord | None:
        number = counterpart(self.attempt, self.base) if self.base else None
        return next((s for s in self.base.steps if s.number == number), None) if self.base else None

    def locate(self, record: StepRecord | None) -> Located | None:
        """None for a step that is not written in the file, such as one compiled from `do`."""
        for script in self.test.scripts if record else ():
            for path, step in step_paths(script.steps, ("steps",)):
                place = step.place.file, step.place.line, step.verb
                if record and place == (record.file, record.line, record.verb):
                    return Located(script, path, step, record)
        return None

    def locked(self, at: Located) -> Fingerprint | None:
        lock = self.test.locks.get(at.script.file)
        entry = lock.steps.get(at.step.key) if lock else None
        return entry.element if entry else None

    def name_of(self, at: Located, written: str) -> str:
        """What the app called the step's element."""
        locked = self.locked(at)
        return locked.name if locked and locked.name else _ARTICLES.sub("", written)


def edited(test: Test, documents: Mapping[str, Document]) -> Test:
    """`test`, with `documents` in place of its own file and its flows."""

    def flow(old: Flow) -> Flow:
        new = documents.get(old.file)
        return parse_script(Flow, content(new), old.file) if new else old

    own = documents.get(test.file)
    return replace(
        test,
        script=parse_script(TestFile, content(own), test.file) if own else test.script,
        flows={file: flow(old) for file, old in test.flows.items()},
        login=test.login and flow(test.login),
    )


def content(document: Document) -> bytes:
    return document.text.encode(document.encoding)
