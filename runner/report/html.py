"""The result as one HTML file that can be sent on alone. The history shares its templates."""

import base64
import hashlib
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from importlib.resources import files
from itertools import count
from mimetypes import guess_type
from pathlib import Path
from urllib.parse import quote

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from runner.report import view
from runner.report.commands import Commands
from runner.report.diffs import Kind, counterparts, file_diffs, swapped
from runner.report.plain_text import capped, counted, duration, moment
from runner.result import Attempt, Request, Result

_STATIC = files("runner.report") / "static"
SCRIPT = (_STATIC / "report.js").read_text("utf-8")
SCRIPT_HASH = f"'sha256-{base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()}'"
"""For a Content-Security-Policy that lets the report's own script run, and no other."""

PICTURE_BYTES = {"failure": 20_000_000, "difference": 10_000_000, "step": 6_000_000}
"""How much of each kind is embedded. They are apart, so that nothing crowds out a failure's."""
_WORDS = re.compile(r"\w+(?:[.,]\d+)*|.", re.DOTALL)


def render_html(result: Result, out: Path, commands: Commands) -> str:
    page = templates().get_template("report.html")
    return page.render(
        view=view.View(result),
        evidence=EmbeddedEvidence(out),
        commands=commands,
        how_to_accept=view.HOW_TO_ACCEPT,
        style=Markup((_STATIC / "look.css").read_text("utf-8")),
        script=Markup(SCRIPT),
        script_hash=SCRIPT_HASH,
    )


def templates(*packages: str) -> Environment:
    """The templates of `packages` and of the report. All that is put into them is escaped."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "runner.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        prose=with_code,
        duration=duration,
        moment=moment,
        counted=counted,
        capped=capped,
        file_diffs=file_diffs,
        highlighted=_highlighted,
        anchor=view.anchor,
        network=_network,
        console=_console,
        app_log=_app_log,
    )
    environment.globals.update(words=view, swapped=swapped, unique_number=count().__next__)
    return environment


class EmbeddedEvidence:
    """The output folder's files, as a report that lies in that folder shows and links them."""

    def __init__(self, out: Path) -> None:
        self._out = out.resolve()
        self._room = dict(PICTURE_BYTES)

    def picture(self, name: str, kind: str) -> str | None:
        """The picture as a `data:` address, unless it is missing or there is no room left."""
        path = self._path(name)
        if not path or path.stat().st_size > self._room[kind]:
            return None
        self._room[kind] -= path.stat().st_size
        return _data_address(guess_type(name)[0] or "image/jpeg", path.read_bytes())

    def link(self, name: str) -> str | None:
        return f"./{quote(name, errors='replace')}" if self._path(name) else None

    def download(self, name: str) -> str | None:
        """A small file as an address that works wherever the report is."""
        path = self._path(name)
        return _data_address("application/octet-stream", path.read_bytes()) if path else None

    def text(self, name: str) -> str:
        path = self._path(name)
        return path.read_bytes().decode(errors="replace") if path else ""

    def source(self, file: str, line: int | None) -> str | None:
        """A local report has no address for a line of the repository."""
        return None

    def _path(self, name: str) -> Path | None:
        path = self._out / name
        return path if path.is_file() and path.resolve().is_relative_to(self._out) else None


def with_code(text: str) -> Markup:
    """Escape a sentence, and set what it quotes in backticks as code."""
    pieces = re.split(r"`([^`]+)`", text)
    code = Markup("<code class=quoted>{}</code>")
    return Markup().join(code.format(piece) if i % 2 else piece for i, piece in enumerate(pieces))


def _highlighted(lines: list[tuple[Kind, str]]) -> Iterator[tuple[Kind, str]]:
    """Mark, in each changed line, the words that its counterpart does not have."""
    others = counterparts(lines)
    for number, (kind, line) in enumerate(lines):
        if number not in others or len(line) > 500:
            yield kind, line
            continue
        ours, theirs = (_WORDS.findall(text[1:]) for text in (line, others[number][:500]))
        marked = escape(line[0])
        for change, start, end, _, _ in SequenceMatcher(None, ours, theirs).get_opcodes():
            part = "".join(ours[start:end])
            marked += Markup("<mark>{}</mark>").format(part) if part and change != "equal" else part
        yield kind, marked


def _data_address(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _network(requests: list[Request]) -> list[str]:
    entries = []
    for request in requests:
        lines = [f"step {request.step}  {view.request_line(request)}"]
        for label, text in (("sent", request.body), ("got ", request.answer)):
            if text:
                lines.append(f"        {label} {text[:300]}{'…' if text[300:] else ''}")
        entries.append("\n".join(lines))
    return entries


def _console(attempt: Attempt) -> list[str]:
    return [f"step {line.step}  {line.level}: {line.text}" for line in attempt.console]


def _app_log(attempt: Attempt) -> list[str]:
    lines = attempt.app_log.splitlines()
    for step in attempt.steps:
        lines += [f"step {step.number}  {line}" for line in step.app_log.splitlines()]
    return lines
