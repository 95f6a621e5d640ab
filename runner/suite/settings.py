"""The settings in `intently.yaml`."""

import re
from datetime import date
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, ValidationInfo, field_validator, model_validator

from runner.result import Cause
from runner.suite.model import Name, Words, Written


class CoverageSettings(Written):
    env: dict[Name, str] = {}
    """Variables for the app's commands while it is measured. They may use `$INTENTLY_COVERAGE`."""
    start: Words | None = None
    """A shell command that takes the place of `app.start` while the app is measured."""
    lcov: Words | None = None
    """A shell command that writes `$INTENTLY_COVERAGE/lcov.info` once the app has stopped."""


ErrorPolicy = Literal["new", "fail", "warn"]


def stricter(one: ErrorPolicy, other: ErrorPolicy) -> ErrorPolicy:
    return max(one, other, key=("warn", "new", "fail").index)


class TriageSettings(Written):
    budget: Annotated[float, Field(ge=0)] = 300
    """Seconds for all experiments of one check."""


class Quarantine(Written):
    test: Words
    """The test's file."""
    reason: Words
    """Why it does not block."""
    until: date
    """The last day on which it does not block, as YYYY-MM-DD."""


Size = Annotated[str, StringConstraints(pattern=r"^[1-9]\d{1,3}x[1-9]\d{1,3}$")]


class Service(Written):
    """Another process of the app, such as its API."""

    start: Words
    """A shell command that serves on its own `$PORT`."""
    ready: Words | None = None
    """A path at which it answers below 500 once it is ready. Default: its port is open."""


ServiceName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]


class AppSettings(Written):
    install: Words | None = None
    """A shell command that fetches packages. It runs again only if a file that it read differs."""
    build: Words | None = None
    """A shell command that runs after `install`, and again whenever the sources differ."""
    reset: Words | None = None
    """A shell command that puts the data back to its known state, run before each start."""
    start: Words | None = None
    """A shell command that serves the app on `$PORT`."""
    services: dict[ServiceName, Service] = {}
    """Other processes of the app, started in this order after `reset` and before `start`.

    The port of one that is named `api` is `$API_PORT`, and that of `start` is `$APP_PORT`.
    """
    stop: Words | None = None
    """A shell command, run after the app's processes are ended."""
    ready: Words = "/"
    """A path. The app is ready once it answers there below 500."""
    timeout: Annotated[float, Field(gt=0, le=3600)] = 120
    """Seconds that `reset`, and then `start`, may take."""
    url: Words | None = None
    """Instead of `start`: an app that already runs."""
    environments: list[Words] = []
    """The environments whose deployments may be tested, beside transient ones. Read from base.

    `*` matches anything, as in `preview-*`.
    """
    disposable: bool = False
    """The data of the app that `start` or `url` names may be damaged, so guesses may write."""
    independent: bool = False
    """Copies of the app share nothing, so each worker and experiment may have its own at once."""
    self_signed: bool = False
    """The app serves HTTPS with its own certificate, which is accepted for its origin alone."""
    headers: dict[Words, str] = {}
    """Sent to the app's own origin and nowhere else. Values may use `${secrets.X}`."""

    @property
    def is_reset(self) -> bool:
        """Whether the settings show that each start of the app has fresh data.

        `$INTENTLY_DATA` in `install` does not: that runs once, and each start gets a new folder.
        """
        if self.start is None:
            return False
        commands = " ".join([self.start, *(service.start for service in self.services.values())])
        return self.reset is not None or bool(re.search(r"\bINTENTLY_DATA\b", commands))

    def may_be_damaged(self, url: str | None) -> bool:
        """Whether the settings show the data to be disposable. `url` overrides their address.

        An address with variables is compared as it is written, so `--url` never matches one.
        """
        if url and url.rstrip("/") != (self.url or "").rstrip("/"):
            return False
        return self.disposable or self.is_reset

    @field_validator("url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://", "${")):
            raise ValueError("must start with http:// or https://")
        return url

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if self.start and self.url:
            raise ValueError("has both `start` and `url`. Keep one; `--url` overrides either")
        if self.services and not self.start:
            raise ValueError("has `services` without `start`. Make the one with the pages `start`")
        if "app" in self.services:
            raise ValueError("has a service named `app`, which is the name of `start`. Rename it")
        return self


class Geolocation(Written):
    latitude: Annotated[float, Field(ge=-90, le=90)]
    """Degrees north."""
    longitude: Annotated[float, Field(ge=-180, le=180)]
    """Degrees east."""


HostPattern = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9*.-]+$")]


class Screen(Written):
    """The part of the browser's settings that a test may override."""

    viewport: Size | None = None
    """Width and height, such as `1280x800` (the default)."""
    device: Words | None = None
    """A device as Playwright names it, such as `Pixel 7`."""
    locale: Words | None = None
    """Such as `de-DE`. The default is `en-US`."""
    timezone: Words | None = None
    """Such as `Europe/Berlin`. The default is the machine's."""
    permissions: list[Words] | None = None
    """What the page may use without asking, such as `notifications` or `camera`."""
    geolocation: Geolocation | None = None
    """Where the browser says that it is. The page may then ask for that."""
    blocked_hosts: list[HostPattern] | None = None
    """Hosts that the page may not reach, such as `*.analytics.example`."""
    random_seed: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    """Makes `Math.random` give the same numbers on every run."""


class BrowserSettings(Screen):
    engine: Literal["chromium", "firefox", "webkit"] = "chromium"
    """The browser engine. `INTENTLY_BROWSER` in the environment names its executable."""


class ModelSettings(Written):
    name: Words = "claude-sonnet-5-5"
    """The model. `ANTHROPIC_BASE_URL` in the environment names a gateway or local server."""
    call_budget: Annotated[int, Field(ge=0)] = 30
    """The most calls in one run."""
    token_budget: Annotated[int, Field(ge=0)] = 300_000
    """The most tokens, read and written, in one run."""


Topic = Literal["pulls", "default-branch", "digest"]
Period = Literal["daily", "weekly"]


def secret_name(value: str | None) -> str | None:
    """`X`, if the whole value is `${secrets.X}`."""
    found = re.fullmatch(r"\$\{secrets\.(\w+)\}", value or "")
    return found[1] if found else None


class Route(Written):
    slack: Words | None = None
    """A channel such as `"#qa"`, for the bot token, or an incoming webhook as `${secrets.X}`."""
    feishu: Words | None = None
    """A Feishu or Lark bot's webhook, as `${secrets.X}`."""
    signing_secret: Words | None = None
    """That bot's signing secret, as `${secrets.X}`."""
    about: list[Topic] = ["pulls", "default-branch", "digest"]
    """What it is told of."""
    causes: list[Cause] = []
    """Only failures with one of these causes. Default: any."""
    tags: list[Words] = []
    """Only failures of a test with one of these tags. Default: any."""

    @property
    def name(self) -> str:
        """The channel's name, which is the same from run to run and safe to show."""
        target = secret_name(self.slack or self.feishu) or self.slack
        return f"{'Slack' if self.slack else 'Feishu'} {target}"

    @field_validator("slack", "feishu", "signing_secret")
    @classmethod
    def _commits_no_secret(cls, value: str | None, info: ValidationInfo) -> str | None:
        is_channel = info.field_name == "slack" and re.fullmatch(r"#?[\w.-]+", value or "")
        if value is None or is_channel or secret_name(value):
            return value
        either = 'a channel such as "#qa", or ' if info.field_name == "slack" else ""
        raise ValueError(f"must be {either}the name of a secret, as `${{secrets.NAME}}`")

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if bool(self.slack) == bool(self.feishu):
            raise ValueError('needs either `slack` or `feishu`. Quote a channel, as in "#qa"')
        if self.signing_secret and not self.feishu:
            raise ValueError("has `signing_secret`, which goes with `feishu` only. Remove it")
        return self


class NotifySettings(Written):
    to: list[Route] = []
    """The channels, and what each is told."""
    digest: Period | None = None
    """How often a digest is sent. Default: never."""

    @property
    def secret_names(self) -> set[str]:
        """Variables that are for us, and not for the repository's commands or tests."""
        values = (
            value
            for route in self.to
            for value in (route.slack, route.feishu, route.signing_secret)
        )
        return set(filter(None, map(secret_name, values)))


FILE_NAME = "intently.yaml"


class Settings(Written):
    version: Annotated[int, Field(ge=1, le=1)] = 1
    """The version of this file's format."""
    tests: Words = "tests/intent"
    """The folder of the tests. Files whose names start with `_` are shared flows."""
    app: AppSettings = AppSettings()
    """How to start or reach the app."""
    workers: Annotated[int, Field(ge=1, le=64)] = 1
    """How many tests use the app at a time."""
    timeout: Annotated[float, Field(gt=0, le=600)] = 5
    """Seconds that a step waits for its target or expectation."""
    errors: ErrorPolicy = "new"
    """What an uncaught exception or a 5xx answer of the app does to a test.

    With `new`, it fails under `check` unless base has it too, and warns under `run`.
    """
    browser: BrowserSettings = BrowserSettings()
    """The browser that every test gets."""
    vars: dict[Name, str] = {}
    """Values that every test can use as `${name}`."""
    logins: dict[Words, Words] = {}
    """Named logins: each is a shared flow, relative to the tests folder."""
    model: ModelSettings = ModelSettings()
    """The model, which is used only when `ANTHROPIC_API_KEY` is set."""
    ignore: list[Words] = []
    """Changes that affect no test, as gitignore patterns."""
    coverage: CoverageSettings = CoverageSettings()
    """How `intently map` learns what the server runs."""
    compare: bool = False
    """Every check also runs its tests on base, and lists what passing tests see differently."""
    triage: TriageSettings = TriageSettings()
    """Limits on the experiments that find a failure's cause."""
    protected: list[Words] = []
    """Tests that a pull request may not weaken, as gitignore patterns. Read from base."""
    quarantine: list[Quarantine] = []
    """Tests that run and are shown, but do not block. Read from base."""
    trial: bool = False
    """Report on pull requests without blocking them. Read from base."""
    notify: NotifySettings = NotifySettings()
    """Where failures and digests are sent. Read from base."""

    @field_validator("tests")
    @classmethod
    def _below_the_root(cls, folder: str) -> str:
        path = PurePosixPath(folder.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ValueError("must be a folder below the one that holds this file")
        return str(path)
