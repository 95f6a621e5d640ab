"""The service's settings, from `INTENTLY_*` variables."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from runner.errors import UserError
from runner.suite.settings import FILE_NAME

REQUIRED = ("app_id", "private_key", "webhook_secret")


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("must start with http:// or https://")
    return url.rstrip("/")


def _pem(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().replace("\\n", "\n")  # as one line of an env file holds it
    try:
        data = text.encode() if "-----" in text else Path(text).expanduser().read_bytes()
        load_pem_private_key(data, None)
    except (OSError, ValueError, TypeError):
        raise ValueError("must be the App's key in PEM, or the path of that file") from None
    return SecretStr(data.decode())


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Address = Annotated[str, AfterValidator(_web_address)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Positive = Annotated[int, Field(ge=1)]
Hour = Annotated[int, Field(ge=0, le=23)]


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="INTENTLY_", env_ignore_empty=True, frozen=True)

    app_id: str = ""
    """The App's id. This and the next four come from set-up, unless they are set."""
    private_key: Annotated[SecretStr, AfterValidator(_pem)] | None = None
    """Its key, as PEM text or a path."""
    key_file: str = Field("", validation_alias="INTENTLY_PRIVATE_KEY", repr=False)
    webhook_secret: SecretStr | None = None
    """What GitHub signs deliveries with."""
    client_id: str = ""
    """For sign-in to the history."""
    client_secret: SecretStr | None = None
    """The same."""
    github_url: Address = "https://api.github.com"
    """For Enterprise Server, `https://HOST/api/v3`."""
    url: Address | None = None
    """The public address, from set-up. Without it, checks have no pictures and no report."""
    accounts: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)] = ()
    """The users and organizations whose installations are served. Default: the App's owner."""
    slack_token: SecretStr | None = Field(None, validation_alias="SLACK_BOT_TOKEN")
    """The bot's token, for routes that name a channel."""
    slack_url: Address = "https://slack.com/api"
    """Slack's API."""

    home: Folder = Path("~/.local/share/intently")
    """Credentials, secrets, git copies, scratch space, and by default the database and evidence."""
    database_url: SecretStr | None = None
    """`postgresql://USER:PASSWORD@HOST/NAME`. Default: SQLite in the home."""
    storage_url: str | None = None
    """`s3://BUCKET/PREFIX`, for evidence. Default: a folder in the home."""
    retention_days: Positive = 30
    """How long evidence and unused git copies are kept."""
    evidence_mb: Positive = 10_240
    """Past this total, the oldest evidence goes sooner."""

    config: str = FILE_NAME
    jobs: Annotated[int, Field(ge=0)] = 2
    """Runs at a time in each process. Give all the same value, or 0 to one that should run none."""
    jobs_per_repository: Positive = 2
    """Runs at a time for one repository, over all processes."""
    job_minutes: Annotated[float, Field(gt=0)] = 30
    """The limit on a run, and on the wait for a preview."""
    nightly_hour: Hour = 3
    """When, in UTC, the default branch gets a full run."""
    digest_hour: Hour = 8
    """When, in UTC, the digest goes out."""

    sandbox: Literal["bubblewrap", "off"] = "bubblewrap"
    """`bubblewrap`, or `off` to run commands as the service's own user."""
    tools: Annotated[tuple[Folder, ...], NoDecode, BeforeValidator(_split)] = ()
    """Folders to show in the sandbox beside `/usr`, such as `/opt/node`. `bin` is on the PATH."""
    allow_hosts: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)] = ()
    """What pages and commands may reach: `*.cdn.example api.example:8443`. No port: 80 and 443."""
    memory_mb: Positive = 4096
    """For one copy of an app. The whole run, with its browser, gets twice as much."""
    disk_mb: Positive = 10_240
    """For one copy of an app. The whole run gets three times as much."""

    @property
    def missing(self) -> list[str]:
        return [f"INTENTLY_{name.upper()}" for name in REQUIRED if not getattr(self, name)]

    @property
    def credentials_file(self) -> Path:
        """Where set-up keeps what GitHub gave it."""
        return self.home / "app.json"

    @property
    def database(self) -> str:
        if not self.database_url:
            return f"sqlite:///{self.home / 'intently.db'}"
        scheme, colon, rest = self.database_url.get_secret_value().partition(":")
        return ("postgresql+psycopg" if scheme.startswith("postgres") else scheme) + colon + rest

    @property
    def github_site(self) -> str:
        """The address of GitHub's web site."""
        api = urlsplit(self.github_url)
        return f"{api.scheme}://{api.netloc if api.path else api.netloc.removeprefix('api.')}"

    @property
    def confidential(self) -> tuple[Path, ...]:
        """The files that no sandbox may see."""
        key = [] if "-----" in self.key_file or not self.key_file else [self.key_file]
        database = self.database.partition("sqlite:///")[2]
        files = [*key, *(database + end for end in ("", "-wal") if database)]
        return (self.home, *(Path(file).expanduser().absolute() for file in files))

    def require_app(self) -> None:
        if self.missing:
            raise UserError(
                f"Set {', '.join(self.missing)}. "
                "With none of the App's credentials set, `intently serve` creates an App"
            )


def reveal(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


def load_config(config: Path | None = None) -> Config:
    """Read the settings. `config` is the path of `intently.yaml` in each repository."""
    if config and (config.is_absolute() or ".." in config.parts):
        raise UserError("--config must be a path in the repositories, such as web/intently.yaml")
    given: dict[str, Any] = {"config": config.as_posix()} if config else {}
    try:
        found = Config(**given)
        if not found.app_id and found.credentials_file.exists():
            saved = json.loads(found.credentials_file.read_bytes())["app"]
            unset = {name: saved[name] for name in saved if name not in found.model_fields_set}
            return Config(**unset, **given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        what = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
        raise UserError(f"INTENTLY_{str(error['loc'][0]).upper()} {what}") from None
    return found
