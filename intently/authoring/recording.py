"""Reads a Chrome DevTools Recorder file, and folds its keystrokes into what a person meant."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from runner.errors import Place, UserError

MAX_BYTES = 5_000_000
MAX_STEPS = 2_000
EXPORT = "In the Recorder panel, choose Export and then JSON"

Chain = Annotated[
    list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v), Field(min_length=1)
]
"""One way to an element: its ancestors' selectors, and then its own."""


class Event(BaseModel):
    url: str = ""
    title: str = ""


class Recorded(BaseModel):
    type: str
    number: int = 0
    """Its place in the file, from 1."""
    selectors: list[Chain] = []
    frame: list[Annotated[int, Field(ge=0)]] = []
    events: list[Event] = Field([], alias="assertedEvents")
    url: str = ""
    value: str = ""
    key: str = ""
    """Once keystrokes are folded, with its modifiers. For a click, the modifiers alone."""
    button: str = "primary"
    width: int = 0
    height: int = 0
    operator: str = ">="
    count: int = 1
    visible: bool = True
    properties: dict[str, Any] = {}
    attributes: dict[str, Any] = {}

    @property
    def name(self) -> str:
        """What Chrome called its element, if anything."""
        parts = [part for chain in self.selectors for part in chain if part.startswith("aria/")]
        names = [re.sub(r'\[role="\w+"\]$', "", part[5:]).strip() for part in parts]
        return next(filter(None, reversed(names)), "")

    def has_target_of(self, other: "Recorded") -> bool:
        return any(chain in other.selectors for chain in self.selectors)

    def __str__(self) -> str:
        """Never with a value, a key or a `text/` selector: any of them may spell a password."""
        name = f' "{self.name[:60]}"' if self.name else ""
        return f"step {self.number} ({self.type}{name})"


class Recording(BaseModel):
    title: str = ""
    steps: Annotated[list[Recorded], Field(min_length=1, max_length=MAX_STEPS)]


def read_recording(path: Path) -> Recording:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"the file is over the limit of {MAX_BYTES:,} bytes", Place(str(path)))
        recording = Recording.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        raise UserError(f"{path}: it cannot be read: {error.strerror}") from None
    except ValidationError as invalid:
        first = invalid.errors()[0]
        where = ".".join(str(p + 1 if isinstance(p, int) else p) for p in first["loc"])
        problem = f"`{where}`: {first['msg']}" if where else "it is not a JSON object"
        raise UserError(f"this is no recording ({problem}). {EXPORT}", Place(str(path))) from None
    except (ValueError, RecursionError) as error:
        place = Place(str(path), getattr(error, "lineno", 1))
        raise UserError(f"this is not JSON. {EXPORT}", place) from None
    for number, step in enumerate(recording.steps, 1):
        step.number = number
    return recording


MODIFIERS = ("Control", "Alt", "Meta", "Shift")
EDITING = {
    *("Backspace", "Delete", "Home", "End", "ArrowLeft", "ArrowRight", "Tab"),
    *("CapsLock", "AltGraph", "Dead", "Process", "Unidentified"),
}


def fold(steps: Iterable[Recorded]) -> list[Recorded]:
    folded: list[Recorded] = []
    for step in _with_modifiers(steps):
        while folded and not folded[-1].events and _is_part_of(folded[-1], step):
            folded.pop()
        folded.append(step)
    return folded


def _with_modifiers(steps: Iterable[Recorded]) -> Iterator[Recorded]:
    held: set[str] = set()
    for step in steps:
        if step.type == "keyUp":
            held.discard(step.key)
            if step.events:  # Chrome may note the navigation on either half of a keystroke
                yield step.model_copy(update={"type": "arrival"})
        elif step.type == "keyDown" and step.key in MODIFIERS:
            held.add(step.key)
        else:
            keys = [modifier for modifier in MODIFIERS if modifier in held]
            if step.type == "keyDown":
                keys.append(step.key.replace(" ", "Space"))
            yield step.model_copy(update={"key": "+".join(keys)})
            if step.type != "keyDown":  # a key that is let go in another window is not noted
                held.clear()


def _is_part_of(earlier: Recorded, step: Recorded) -> bool:
    """A `change` has the field's whole value, so the typing that led to it adds nothing."""
    if step.type == "change" and earlier.type == "keyDown":
        return is_typing(earlier.key)
    if step.type == "change":
        return earlier.type == "change" and earlier.has_target_of(step)
    return step.type == "doubleClick" and earlier.type == "click" and earlier.has_target_of(step)


def is_typing(keys: str) -> bool:
    last = keys.rpartition("+")[2]
    return len(last) <= 1 or last == "Space" or last in EDITING
