"""Settings that say how tests run: the app, the browser and the model."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from runner.suite.model import Words, Written

Size = Annotated[str, StringConstraints(pattern=r"^[1-9]\d{1,3}x[1-9]\d{1,3}$")]


class AppSettings(Written):
    install: Words | None = None
    """A shell command, run once per checkout."""
    reset: Words | None = None
    """A shell command that puts the data back to its known state, run before each start."""
    start: Words | None = None
    """A shell command that serves the app on `$PORT`."""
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
    headers: dict[Words, str] = {}
    """Sent to the app's own origin and nowhere else. Values may use `${secrets.X}`."""

    @property
    def is_reset(self) -> bool:
        """Whether the settings show that each start of the app has fresh data.

        `$INTENTLY_DATA` in `install` does not: that runs once, and each start gets a new folder.
        """
        if self.start is None:
            return False
        return self.reset is not None or bool(re.search(r"\bINTENTLY_DATA\b", self.start))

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
        return self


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
