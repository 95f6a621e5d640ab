"""Finds the values to mask: those that a project declares, its `.env`'s, and a session's."""

import asyncio
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from dotenv.parser import parse_stream
from playwright.async_api import BrowserContext, Error, Frame, Request, Response
from yaml.reader import ReaderError

from runner.errors import UserError
from runner.evidence.redact import Redactor
from runner.suite.project import Project
from runner.suite.variables import secret_names
from runner.suite.yamlfile import encoding_of

SECRET_NAME = re.compile(
    r"(secret|token|password|passwd|passphrase|(?<![a-z])pass|pwd|credentials?|salt|jwt|bearer"
    r"|(?:[_.-]|api|access|auth|secret|private)key(?:_base)?|auth|authorization"
    r"|(?<![a-z])sid|sess(?:ion)?(?:[_-]?id)?)[_\d]*$",
    re.IGNORECASE,
)
RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*[0-9])(?=[0-9]*[A-Za-z])[A-Za-z0-9]{16,}")
"""What no word, date or number looks like."""
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
WORDS = re.compile(r"[A-Z]?[a-z]{1,14}(?:[-_][A-Z]?[a-z]{1,14})*")
JWT = re.compile(r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")
NAMED_VALUE = re.compile(r"""(?<![\w.-])([\w.-]{1,60})\\?"?(?::\s*\\?"|=)([^\s"'\\&;,<>…]{8,})""")
"""In JSON, whole or cut, in a query and in a cookie."""
PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
ORDINARY = {
    *("password", "secret", "changeme", "example", "default", "disabled", "enabled", "required"),
    *("development", "production", "testing", "staging", "localhost", "postgres", "session"),
}
"""Placeholders. Masking them would hide nothing, and garble every log."""
SHORTEST_SETTING, SHORTEST_TOKEN = 6, 8
MOST_RESPONSES = 100
LONGEST_ANSWER = 100_000
SECONDS = 5
STORAGE = "[localStorage, sessionStorage].flatMap(storage => Object.entries(storage))"


def suite_texts(project: Project) -> list[str]:
    """The text of the settings and of every test and flow, valid or not."""
    files = {p.relative_to(project.root).as_posix() for p in project.tests_folder.rglob("*.y*ml")}
    with suppress(UserError):
        files.update(project.script_files())
    texts = [project.document.text]
    for file in files:
        with suppress(UserError, ReaderError, UnicodeError):
            data = project.read(file)
            texts.append(data.decode(encoding_of(data), errors="replace"))
    return texts


def declared_names(project: Project) -> set[str]:
    """The `${secrets.X}` of the settings and of every test and flow."""
    return secret_names(suite_texts(project))


def is_dotenv(path: Path) -> bool:
    """Whether a file is named as a `.env` is, and not as the example of one."""
    if path.suffix in (".example", ".sample", ".template", ".dist"):
        return False
    return path.name.startswith(".env") or path.name.endswith((".env", ".flaskenv", ".dev.vars"))


def dotenv_secrets(data: bytes) -> set[str]:
    """The values of a `.env` that are secret by their name or by their look."""
    lines = parse_stream(io.StringIO(data.decode("utf-8-sig", "replace")))
    found, plain = set(), set(ORDINARY)
    for name, value in ((line.key, line.value) for line in lines if line.key and line.value):
        if "://" in value:
            found |= {unquote(password) for password in PASSWORD_IN_URL.findall(value)}
            found |= {*RANDOM.findall(value), *UUID.findall(value), *tokens_in(value)}
        elif RANDOM.search(value) or (SECRET_NAME.search(name) and not _is_reference(value)):
            found.add(value)
        else:
            plain.add(value.lower())  # such as a password that is also the database's name
    return {v for v in found if len(v) >= SHORTEST_SETTING and v.lower() not in plain}


def _is_reference(value: str) -> bool:
    return value.startswith(("/", "./", "../", "~/", "${"))


def tokens_in(text: str) -> Iterator[str]:
    """The values that an answer or an address names as tokens."""
    yield from JWT.findall(text)
    for name, value in NAMED_VALUE.findall(text):
        if SECRET_NAME.search(name) and not WORDS.fullmatch(value):
            yield value


def stored_tokens(items: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The tokens among cookies or stored items. A theme or a draft is none."""
    for name, written in items:
        value = unquote(written).strip('"')
        if value.startswith(("{", "[")):
            yield from tokens_in(value)
        elif len(value) >= SHORTEST_TOKEN and len(value.split()) == 1:
            named = SECRET_NAME.search(name) and (len(value) >= 16 or not WORDS.fullmatch(value))
            if named or RANDOM.search(value) or UUID.search(value) or JWT.search(value):
                yield from (value, written)


def header_tokens(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if name == "set-cookie":
            yield from _cookie_tokens(line.partition(";")[0] for line in value.split("\n"))
        elif name == "cookie":
            yield from _cookie_tokens(value.split(";"))
        elif SECRET_NAME.search(name) and name != "sec-websocket-key":
            yield from stored_tokens([(name, value.rpartition(" ")[2])])


def _cookie_tokens(pairs: Iterable[str]) -> Iterator[str]:
    return stored_tokens(pair.strip().partition("=")[::2] for pair in pairs)


def watch_tokens(context: BrowserContext, redact: Redactor) -> None:
    """Learn tokens as they pass, for what is shown or sent to a model before an attempt ends."""

    async def answered(response: Response) -> None:
        if _may_sign_in(response.request):
            await _learn_from(response, redact)

    context.on("request", lambda request: redact.add_tokens(_sent_tokens(request)))
    context.on("response", answered)


async def learn_tokens(
    context: BrowserContext, responses: Iterable[Response], redact: Redactor
) -> None:
    """Learn the tokens that a browser holds now, and those that passed in `responses`."""

    async def cookies() -> None:
        redact.add_tokens(stored_tokens((c["name"], c["value"]) for c in await context.cookies()))

    async def storage(frame: Frame) -> None:
        redact.add_tokens(stored_tokens(await frame.evaluate(STORAGE)))

    asked = []
    for response in responses:
        redact.add_tokens(_sent_tokens(response.request))
        if _may_sign_in(response.request):
            asked.append(response)
    work = [cookies(), *(storage(page.main_frame) for page in context.pages)]
    work += [_learn_from(response, redact) for response in asked[:MOST_RESPONSES]]
    with suppress(TimeoutError):  # a page may hang, or have replaced its storage
        await asyncio.wait_for(asyncio.gather(*work, return_exceptions=True), SECONDS)


def _sent_tokens(request: Request) -> Iterator[str]:
    yield from header_tokens(request.headers)
    if "=" in request.url and request.url.startswith("http"):
        yield from tokens_in(request.url)


def _may_sign_in(request: Request) -> bool:
    return request.method != "GET" or request.resource_type == "document"


async def _learn_from(response: Response, redact: Redactor) -> None:
    with suppress(Error):
        redact.add_tokens(header_tokens(await response.all_headers()))
        if "json" in response.headers.get("content-type", ""):
            answer = (await response.body())[:LONGEST_ANSWER]
            redact.add_tokens(tokens_in(answer.decode(errors="replace")))
