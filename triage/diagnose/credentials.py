"""Recognises a change to the name or password with which a test signs in."""

import re
from collections.abc import Collection, Iterator, Mapping

from runner.result import Attempt
from runner.suite.loader import Test
from runner.suite.steps import Fill, Use
from runner.suite.variables import OUTSIDE, references


def typed_credentials(
    test: Test, attempt: Attempt, shared: Mapping[str, str], environment: Mapping[str, str]
) -> set[str]:
    """Return what a traced attempt typed on pages that have a password field.

    The attempt holds those values only masked. `shared` are the variables of the settings.
    """
    places = {
        (step.file, step.line)
        for step in attempt.steps
        if any(control.attributes.get("type") == "password" for control in step.controls)
    }
    steps = list(test.all_steps())
    scopes = [shared, test.script.vars, test.row, *(s.values for s in steps if isinstance(s, Use))]
    variables = {pair for scope in scopes for pair in scope.items()}
    fills = (s for s in steps if isinstance(s, Fill) and (s.place.file, s.place.line) in places)
    return {value for fill in fills for value in _values(fill.value, variables, environment)}


def _values(
    text: str, variables: set[tuple[str, str]], environment: Mapping[str, str]
) -> Iterator[str]:
    """The text itself, or each value that its variables may stand for."""
    names = list(references(text))
    if not names:
        yield text
    for name in names:
        if (outside := OUTSIDE.fullmatch(name)) and outside[2] in environment:
            yield environment[outside[2]]
        for variable in (pair for pair in variables if pair[0] == name):
            yield from _values(variable[1], variables - {variable}, environment)


def swaps_only(credentials: Collection[str], removed: str, added: str) -> bool:
    """Whether a hunk puts other values in the place of credentials, and changes nothing else.

    The credentials may be on either side, since the change may be to the test's own variables.
    """
    values = sorted((value for value in credentials if len(value) > 3), key=len, reverse=True)
    for one, other in ((removed, added), (added, removed)) if values else ():
        parts = re.split("|".join(map(re.escape, values)), one, maxsplit=4)
        if parts[1:] and re.fullmatch(r"""[^\s"'`]+""".join(map(re.escape, parts)), other):
            return True
    return False
