"""Applies a person's acceptance of weakenings to a result, for the service and the Action."""

from collections.abc import Mapping

from runner.result import Result


def blocking_ids(result: Result) -> set[str]:
    """The weakenings that wait for a person. One in a result of the first release has no id."""
    return {weakening.id for weakening in result.weakened if weakening.blocks and weakening.id}


def accept(result: Result, accepted: Mapping[str, str]) -> None:
    """Mark weakenings as accepted. `accepted` gives who accepted each, by its id."""
    for weakening in result.weakened:
        if weakening.id in accepted:
            weakening.accepted, weakening.accepted_by = True, accepted[weakening.id]
