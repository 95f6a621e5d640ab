"""The map: which files, functions and tokens each test used at one commit."""

from collections.abc import Iterable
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

from runner.coverage.tokens import OBSERVED, token_key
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
    """The first line of its body."""
    last: int
    indent: int
    """The indentation of its heading. A new line that is indented no further may be outside it."""
    ran: Who


class MappedFile(BaseModel):
    loaded: Who
    """Who loaded or read it. For a folder, who listed it."""
    functions: list[Function] = []
    measured: bool = True
    """False where it was only seen to be read, so that nothing is known of its parts."""
    complete: bool = False
    """Code that was not measured cannot have used it unnoticed."""

    def function_at(self, line: int) -> Function | None:
        """Return the innermost function whose body has the line."""
        return innermost(each for each in self.functions if each.first <= line <= each.last)


def innermost(functions: Iterable[Function]) -> Function | None:
    return min(functions, key=lambda function: function.last - function.first, default=None)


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
    """A folder's name ends in a slash. Nothing is known about a file that is not listed."""
    tokens: dict[str, Who] = {}
    """Who had each tag, class, id and address segment, by its `token_key`."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for file in self.files.values():
            if file.loaded >= 2 << len(self.tests):
                raise ValueError("a file is loaded by tests that are not listed")
            if any(function.ran & ~file.loaded for function in file.functions):
                raise ValueError("a function is run by tests that do not load it")
        return self

    @property
    def every_test(self) -> int:
        return (2 << len(self.tests)) - 2

    def bits(self) -> dict[str, int]:
        return {test.file: 2 << index for index, test in enumerate(self.tests) if test.trusted}

    def having(self, tokens: Iterable[str]) -> int:
        """Return the tests that had all of the tokens, and those that were not observed."""
        who = self.every_test
        for token in tokens:
            who &= self.tokens.get(token_key(token), 0)
        return who | self.every_test & ~self.tokens.get(token_key(OBSERVED), 0)

    def summary(self) -> str:
        files = [file for name, file in self.files.items() if file.loaded and name[-1:] != "/"]
        functions = sum(len(file.functions) for file in files)
        return (
            f"{len(self.bits())} of {len(self.tests)} tests to {len(files):,} files "
            f"and {functions:,} functions at {self.commit[:7]}"
        )

    def write(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.model_dump_json(exclude_defaults=True) + "\n", encoding="utf-8")
        except OSError as error:
            raise UserError(f"{path}: the map cannot be written: {error.strerror}") from None


class UnusableMap(Exception):
    """A map cannot be used. The message completes "The map was not used: ..."."""


def read_map(path: Path) -> Map:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UnusableMap(f"it is over the limit of {MAX_BYTES:,} bytes")
        return Map.model_validate_json(path.read_bytes())
    except OSError as error:
        raise UnusableMap(f"{path} cannot be read ({error.strerror})") from None
    except ValidationError as invalid:
        first = invalid.errors()[0]
        where = ".".join(map(str, first["loc"]))
        if where == "version" and isinstance(first["input"], int):
            raise UnusableMap("a later release of intently wrote it") from None
        place = f" at `{where}`" if where else ""
        raise UnusableMap(f"it is damaged{place}") from None


def kept_map(root: Path) -> Path | None:
    """Return the map that `intently map` left in a project, if there is one."""
    return path if (path := root / DEFAULT_MAP).exists() else None
