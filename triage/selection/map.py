"""The map: which tests ran which files and functions, at one commit."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from runner.errors import UserError

DEFAULT_MAP = Path(".intently/map.json")
MAX_BYTES = 200_000_000
START_UP = 1

Who = Annotated[
    int,
    Field(ge=0),
    BeforeValidator(lambda bits: int(bits, 16) if isinstance(bits, str) else bits),
    PlainSerializer(lambda bits: f"{bits:x}"),
]
"""A set of bits, written in hexadecimal: the lowest is `START_UP`, then one for each test."""


class Function(NamedTuple):
    first: int
    """With `last`: the lines of its body."""
    last: int
    indent: int
    """That of its heading. A new line that is indented no further may stand outside it."""
    ran: Who


class MappedFile(BaseModel):
    loaded: Who
    functions: list[Function]


class MappedTest(BaseModel):
    file: str
    seconds: float
    trusted: bool
    """It passed, and its measurement worked."""
    unseen: str | None = None
    """What shows that it also ran code that was not measured. Version 1 did not record it."""


class Map(BaseModel):
    version: Literal[1, 2]
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
    config: str
    """The settings' file, as git names it."""
    tests: list[MappedTest]
    dependent: list[str]
    """Tests that pass only after the ones before them."""
    files: dict[str, MappedFile]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for file in self.files.values():
            if not 0 < file.loaded < 2 << len(self.tests):
                raise ValueError("a file is loaded by tests that are not listed")
            if any(function.ran & ~file.loaded for function in file.functions):
                raise ValueError("a function is run by tests that do not load it")
        return self

    def bits(self) -> dict[str, int]:
        return {test.file: 2 << index for index, test in enumerate(self.tests) if test.trusted}

    def summary(self) -> str:
        functions = sum(len(file.functions) for file in self.files.values())
        return (
            f"{len(self.bits())} of {len(self.tests)} tests to {len(self.files):,} files "
            f"and {functions:,} functions at {self.commit[:7]}"
        )

    def write(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.model_dump_json() + "\n", encoding="utf-8")
        except OSError as error:
            raise UserError(f"{path}: the map cannot be written: {error.strerror}") from None


class UnusableMap(Exception):
    """The message completes "The map was not used: ..."."""


def read_map(path: Path) -> Map:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UnusableMap(f"it is over the limit of {MAX_BYTES:,} bytes")
        return Map.model_validate_json(path.read_bytes())
    except OSError as error:
        raise UnusableMap(f"{path} cannot be read ({error.strerror})") from None
    except ValidationError:
        raise UnusableMap("it is damaged, or a later release of intently wrote it") from None


def kept_map(root: Path) -> Path | None:
    """The one that `intently map` left in a project, if it did."""
    return path if (path := root / DEFAULT_MAP).exists() else None
