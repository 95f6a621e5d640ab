"""Gitignore patterns, matched against thousands of paths at a time."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pathspec import GitIgnoreSpec

from runner.errors import Place, UserError

ANY_FILE = "/*"
"""Ends a path that stands for whatever a submodule or a linked folder holds."""


def matching(patterns: Sequence[str], paths: Sequence[str], place: Place) -> list[str]:
    """Return the paths, sorted, that the patterns written at `place` match."""
    lines = [_as_meant(pattern) for pattern in patterns]
    try:
        spec = GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        raise UserError(f"{error}. Write it as in a .gitignore file", place) from None
    # Looking for a pattern's plain text is many times quicker than matching the pattern.
    needles = {_plain_part(line) for line in lines if not line.startswith("!")}
    likely = {path for needle in needles for path in paths if needle in path}
    return sorted(filter(spec.match_file, likely))


def may_match_below(pattern: str, folder: str) -> bool:
    """Whether the pattern could match a file in a folder whose files we do not know."""
    pattern = _as_meant(pattern).rstrip("/")
    if pattern.startswith("!"):
        return False
    if "/" not in pattern:  # it matches at any depth
        return True
    for part, name in zip(pattern.lstrip("/").split("/"), folder.split("/"), strict=False):
        if part == "**":
            return True
        if not fnmatchcase(name, part):
            return False
    return True


def _as_meant(pattern: str) -> str:
    """Rewrite `./src` and `src\\cart`, which would match nothing in a .gitignore file."""
    pattern = re.sub(r"\\(?=[\w.]|\*\*|$)", "/", pattern)
    return re.sub(r"^(!?)\./", r"\1/", pattern)


def _plain_part(pattern: str) -> str:
    start = re.split(r"[\[\\]", pattern)[0]
    return max((part.strip("/") for part in re.split(r"[*?]", start)), key=len)
