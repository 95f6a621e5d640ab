"""`NAME.lock.json`: how each step was done. It is data, and nothing in it is ever evaluated.

Text in a lock is generalised, so that it holds no typed values, ports, record ids or times:
`${name}` stands for a variable that the step names, `{value}` for anything else that the test
supplied, and `{n}` for a number or generated token.
"""

import hashlib
import json
import posixpath
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from runner.errors import Place, UserError

OTHERS = "*"
NO_WRITE = " makes no write here: "


class Locked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Fingerprint(Locked):
    """An element. Its role and name are the locator; the rest tells it from an impostor."""

    role: str
    name: str = ""
    tag: str = ""
    attributes: dict[str, str] = {}
    section: str = ""
    """The title of the form, section or dialog around it."""
    region: str = ""
    """`dialog`, `nav`, `header`, `footer` or `aside`; empty for the page's content."""
    position: int = 0
    """Its place among the section's controls of the same kind."""


class Write(Locked):
    """A request with which the page changed something in the app."""

    request: str
    """The method and path pattern, and for GraphQL the operation."""
    choices: dict[str, str] = {}
    """Fields of its body that hold a flag, a single word, or `{value}` for what was typed."""
    refused: bool = False


class Effect(Locked):
    writes: list[Write] = []
    led_to: str | None = None
    read: str | None = None
    """For a step that neither writes nor leaves: the first thing that it fetched."""

    @property
    def accepted(self) -> list[Write]:
        """The writes that succeeded."""
        return [write for write in self.writes if not write.refused]


class LockEntry(Locked):
    element: Fingerprint | None = None
    selector: str | None = None
    """The locator of an element that has no name."""
    beside: list[Fingerprint] = []
    """Other elements that were there too, and so can never be its successor.

    Neighbours and look-alikes have an item each. One item with the role `OTHERS` stands for all the
    remaining controls: its attribute `digests` has six characters for each.
    """
    effect: Effect = Effect()
    actions: list[dict[str, str]] = []
    """For a `do` step: the steps that it was compiled to. Their entries follow it."""


class Lock(Locked):
    version: Literal[1] = 1
    steps: dict[str, LockEntry] = {}

    def text(self) -> str:
        steps = self.model_dump(exclude_defaults=True).get("steps", {})
        content = {"version": self.version, "steps": steps}
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


NO_LOCK = Lock()
"""Stands for a lock that is missing or damaged, and so has to be written even if it stays empty."""


def no_write_key(file: str, key: str, row: Mapping[str, str]) -> str:
    """The key of an empty entry, in a test's own lock, that exempts it from a shared step's write.

    The step `key` of `file` writes for other tests or data rows, and made no write for this one.
    """
    where = posixpath.basename(file)
    if row:
        digest = hashlib.sha256(json.dumps(dict(row), sort_keys=True).encode()).hexdigest()
        where += f", row {digest[:6]}"
    return f"{key}{NO_WRITE}{where}"


def parse_lock(data: bytes, file: str) -> Lock:
    mend = "`intently run --update` rebuilds it"
    if (at := data.find(b"<<<<<<< ")) == 0 or (data[at - 1 : at] == b"\n" and at > 0):
        line = data.count(b"\n", 0, at) + 1
        raise UserError(f"the lock has merge conflict markers. {mend}", Place(file, line))
    try:
        return Lock.model_validate(json.loads(data))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        if first["loc"] == ("version",) and isinstance(first["input"], int):
            problem = "this is not a lock of version 1. A later release wrote it: upgrade intently"
        elif where := ".".join(map(str, first["loc"])):
            problem = f"the lock is damaged at `{where}`. {mend}"
        else:
            problem = f"this is not a lock. {mend}"
        raise UserError(problem, Place(file)) from None
    except (ValueError, RecursionError) as error:
        place = Place(file, getattr(error, "lineno", 1))
        raise UserError(f"the lock is not valid JSON. {mend}", place) from None
