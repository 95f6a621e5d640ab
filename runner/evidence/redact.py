"""Removes secrets from text, however the text spells them."""

import base64
import functools
import html.entities
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

MASK = "[secret]"
CUT = "…"
SURROGATE = re.compile(r"[\ud800-\udfff]")
URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]{0,200}):(?!\[secret\]@)[^/\s@]{1,200}@")
CONTROL_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
CURLY = {"’": "'", "‘": "'", "“": '"', "”": '"'}
SHORTEST_BASE64 = 6
"""A shorter run would match by chance."""
SHORTEST_BEGINNING, SHORTEST_LINE = 6, 16
LONGEST_SECRET = 10_000
UNREDACTED = {
    *("file", "path", "screenshot", "picture", "trace", "patch"),
    *("verb", "purpose", "role", "status", "base_status"),
    *("kind", "found_by", "cause", "confidence"),
}
"""Fields that we fill with paths and words of our own, which a short secret must not garble."""

M = TypeVar("M", bound=BaseModel)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets: frozenset[str] = frozenset()
        """Those that are known before the app starts. They are found in any spelling."""
        self.tokens: frozenset[str] = frozenset()
        """A session's. There may be thousands, so only their usual spellings are looked for."""
        self._declared: frozenset[str] = frozenset()
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str, *, declared: bool = True) -> None:
        """Learn a secret. Each long line counts by itself, since logs are cut between lines."""
        lines = [line for line in secret.splitlines() if len(line.strip()) >= SHORTEST_LINE]
        parts = {part.strip() for part in (secret, *lines)} - {""}
        self.secrets |= parts
        if declared:
            self._declared |= parts

    def add_tokens(self, tokens: Iterable[str]) -> None:
        for token in set(tokens) - self.tokens:
            encoded = quote(token, safe="", errors="replace")
            self.tokens |= {token, encoded, token.replace("/", r"\/")}

    def find(self, text: str) -> list[str]:
        hits = [token for token in self.tokens if token in text]
        if self.secrets:
            pattern = _pattern(self.secrets)
            hits += [hit for piece in text.split(MASK) for hit in pattern.findall(piece)]
        return hits

    def __call__(self, text: str) -> str:
        """Text that is fit for any output: without secrets, and valid as UTF-8."""
        return well_formed(self.mask(text))

    def mask(self, text: str) -> str:
        """Only mask, for text that stands for bytes and must otherwise stay as it is."""
        text = _masked(text, self.secrets)
        for token in sorted((t for t in self.tokens if t in text), key=len, reverse=True):
            text = text.replace(token, MASK)
        return self._without_beginnings(text) if CUT in text else text

    def declared(self, text: str) -> str:
        """Mask only the declared secrets, for a lock, which must not differ from run to run."""
        return well_formed(_masked(text, self._declared))

    def cut(self, text: str, most: int) -> str:
        """Redact, and then shorten. In the other order, half a secret would not be recognised."""
        reach = most + LONGEST_SECRET
        text = self(text if len(text) <= reach else text[:reach] + CUT)
        return text if len(text) <= most else text[: most - 1] + CUT

    def _without_beginnings(self, text: str) -> str:
        """Mask the start of a secret in text that was cut before the secret was known."""
        *pieces, last = text.split(CUT)
        for known in self.secrets | self.tokens:
            for index, piece in enumerate(pieces):
                start = piece.find(known[:SHORTEST_BEGINNING], max(len(piece) - len(known), 0))
                while start >= 0 and not known.startswith(piece[start:]):
                    start = piece.find(known[:SHORTEST_BEGINNING], start + 1)
                if start >= 0:
                    pieces[index] = piece[:start] + MASK
        return CUT.join([*pieces, last])

    def scrub(self, model: M) -> M:
        """Redact every text in a result, in place."""
        for name, value in model.__dict__.items():
            if name not in UNREDACTED:
                model.__dict__[name] = self._scrubbed(value)
        return model

    def _scrubbed(self, value: Any) -> Any:
        if isinstance(value, str):
            return self(value)
        if isinstance(value, list):
            return [self._scrubbed(item) for item in value]
        if isinstance(value, dict):
            return {key: self._scrubbed(item) for key, item in value.items()}
        return self.scrub(value) if isinstance(value, BaseModel) else value


def well_formed(text: str) -> str:
    """Replace each lone surrogate, such as half an emoji, which UTF-8 cannot hold."""
    return text if text.isascii() else SURROGATE.sub("\ufffd", text)


def _masked(text: str, secrets: frozenset[str]) -> str:
    if secrets:
        # Piece by piece, so that redacting twice does not eat into the mask.
        text = MASK.join(_pattern(secrets).sub(MASK, piece) for piece in text.split(MASK))
    return URL_PASSWORD.sub(rf"\1:{MASK}@", text) if "@" in text else text


@functools.lru_cache(maxsize=8)
def _pattern(secrets: frozenset[str]) -> re.Pattern[str]:
    longest_first = sorted(secrets, key=len, reverse=True)
    return re.compile("|".join(way for secret in longest_first for way in _spellings(secret)))


def _spellings(secret: str) -> Iterator[str]:
    pieces = re.findall(r"\s+|\S", secret)
    yield "(?i:" + "".join(map(_piece, pieces)) + ")"
    data = secret.encode(errors="surrogateescape")
    for shift in range(3):
        # Only the characters that the secret alone decides, whatever stands around it.
        start, end = (0, 2, 3)[shift], (shift + len(data)) * 8 // 6
        core = base64.b64encode(b"\0" * shift + data).decode()[start:end]
        if len(core) >= SHORTEST_BASE64:
            either = {"+": "(?:[+-]|%2[Bb])", "/": r"(?:\\?/|_|%2[Ff])"}
            yield "".join(either.get(char, char) for char in core)


def _piece(piece: str) -> str:
    if piece.isspace():
        ways = [way for char in sorted({" ", *piece}) for way in _ways(char)]
        return "(?:" + "|".join([*ways, r"\+"]) + ")+"
    ways = [*_ways(piece), *(_ways(CURLY[piece]) if piece in CURLY else ())]
    return "(?:" + "|".join(ways) + ")"


def _ways(char: str) -> list[str]:
    """Patterns for one character: as an escape, in percent coding, as an entity and as itself."""
    code = ord(char)
    utf8 = char.encode(errors="surrogateescape")
    utf16 = char.encode("utf-16-be", "surrogatepass").hex()
    ways = [
        "".join(f"%(?:25)*{byte:02x}" for byte in utf8),
        "".join(rf"\\{{1,8}}u{utf16[i : i + 4]}" for i in range(0, len(utf16), 4)),
        "".join(rf"\\{{1,8}}x{byte:02x}" for byte in utf8),
        f"&#(?:0*{code}|x0*{code:x});",
    ]
    if name := html.entities.codepoint2name.get(code, "apos" if char == "'" else None):
        ways.append(f"&{name};")
    if char in CONTROL_ESCAPES:
        ways.append(rf"\\{{1,8}}{CONTROL_ESCAPES[char]}")
    escapable = char.isascii() and not char.isalnum()
    return [*ways, (r"\\{0,8}" if escapable else "") + re.escape(char)]
