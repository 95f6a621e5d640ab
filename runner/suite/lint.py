"""Errors that would stop a run, and warnings about tests that would run but prove little."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from runner.errors import Place, UserError, did_you_mean
from runner.suite.files import Flow, StepFile, is_flow
from runner.suite.loader import Loader, Test, beside
from runner.suite.project import Project
from runner.suite.steps import Action, Do, Expect, Fill, Mail, Step, Use, User, walk
from runner.suite.yamlfile import LINE_BREAK, Document
from runner.vocabulary import SECRET_FIELD

CREDENTIAL = re.compile(
    r"\b(gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[abprs]-[\w-]{10,}|sk-[\w-]{20,}|[sr]k_live_\w{10,}"
    r"|(AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|glpat-[\w-]{20,}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY|://[^/\s:@$]+:[^/\s@$]{6,}@"
)
CUT_SHORT = re.compile(r"[ \t]+(#\S+)")
"""A comment, as people write one, has a space after its `#`."""

Remark = tuple[Place, str]


@dataclass
class Findings:
    tests: int = 0
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def lint(project: Project, paths: Sequence[Path] = ()) -> Findings:
    loader, findings = Loader(project), Findings()
    found = list(_in_text(project.document))
    skipped = 0
    for file in project.script_files(paths):
        try:
            if is_flow(file):
                found += _in_script(loader.flow(file, Place(file)))
                loader.lock(file)
            else:
                test = loader.tests(file)[0]
                findings.tests += 1
                skipped += test.script.skip is not None
                found += [
                    *_in_script(test.script),
                    *_in_test(test),
                    *_against_settings(test, project),
                ]
        except UserError as error:
            findings.errors.append(str(error))
    if not paths and not findings.errors and skipped == findings.tests:
        problem = "every test is skipped" if skipped else "there is no test"
        found.append(
            (project.document.place(("tests",)), f"{problem} below {project.settings.tests}/")
        )
    findings.errors = list(dict.fromkeys(findings.errors))
    ordered = sorted(set(found), key=lambda warning: (warning[0].file, warning[0].line, warning[1]))
    findings.warnings = [f"{place}: warning: {message}" for place, message in ordered]
    return findings


def _in_text(document: Document) -> Iterator[Remark]:
    if "#" not in document.text and not CREDENTIAL.search(document.text):
        return
    lines = LINE_BREAK.split(document.text)
    for number, line in enumerate(lines, 1):
        if CREDENTIAL.search(line):
            yield (
                Place(document.file, number),
                "this looks like a real credential. Use `${secrets.NAME}`",
            )
    for span in document.scalars.values():
        if span.plain and (rest := CUT_SHORT.match(lines[span.end_line - 1], span.end_column)):
            message = (
                f"` #` starts a comment, so the value ends before `{rest[1]}`. Quote the value"
            )
            yield Place(document.file, span.end_line), message


def _in_script(script: StepFile) -> Iterator[Remark]:
    yield from _in_text(script.document)
    for step in script.all_steps():
        if isinstance(step, Fill) and SECRET_FIELD.search(step.words) and _looks_real(step.value):
            yield step.place, "this looks like a real credential. Use `${secrets.NAME}`"
        if isinstance(step, Expect) and not step.checks:
            yield (
                step.place,
                "no exact key, so a model judges this on every run. Add one, such as `text`",
            )


def _looks_real(value: str) -> bool:
    """Whether a password is long and mixed, as a throw-away one rarely is."""
    kinds = sum(bool(re.search(kind, value)) for kind in ("[a-z]", "[A-Z]", r"\d", r"\W"))
    return "${" not in value and len(value) >= 10 and kinds >= 3


def _in_test(test: Test) -> Iterator[Remark]:
    steps = list(_flattened(test.script.steps, test.flows))
    if not any(step.checks for step in steps):
        yield (
            Place(test.file),
            "no exact expectation, so a pass proves little. Add an `expect` with `text`",
        )
    for index, step in enumerate(steps):
        if step.checks.keys() == {"no_text"} and not getattr(step, "within", None):
            around = [*_until_action(steps[:index][::-1]), *_until_action(steps[index + 1 :])]
            if not any(other.checks.keys() - {"no_text"} for other in around):
                mend = "Add a positive check beside it"
                yield step.place, f"an absence also holds on a blank or broken page. {mend}"
        if isinstance(step, Do) and not any(later.checks for later in steps[index:]):
            yield step.place, "no exact check follows this `do`, so it is never locked. Add one"


def _against_settings(test: Test, project: Project) -> Iterator[Remark]:
    """Warn of a `fresh` that resets nothing, and of a `user` that looks like a misspelt login."""
    app, logins = project.settings.app, project.settings.logins
    if test.script.fresh and not (app.start and app.may_be_damaged(None)):
        message = "`fresh` only restarts the app, so stored data stays. Add `app.reset`"
        yield test.script.document.place(("fresh",)), message
    for step in test.all_steps():
        is_visitor = isinstance(step, User) and step.words not in logins
        if is_visitor and (mend := did_you_mean(step.words, logins)):
            yield step.place, f"`{step.words}` is no login, so it is a new visitor. {mend}"


def _flattened(steps: Sequence[Step], flows: Mapping[str, Flow]) -> Iterator[Step]:
    for step in walk(steps):
        yield step
        if isinstance(step, Use):
            yield from _flattened(flows[beside(step.place.file, step.words)].steps, flows)


def _until_action(steps: Sequence[Step]) -> Iterator[Step]:
    return takewhile(lambda step: not isinstance(step, Action | Do | Mail | User), steps)
