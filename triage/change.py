"""What to check, and how."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.app.host import Host
from runner.errors import UserError
from runner.result import Status, TestResult
from runner.suite.project import Project
from runner.suite.settings import FILE_NAME, AppSettings, NotifySettings, Settings
from runner.suite.validation import validate
from runner.suite.yamlfile import parse_yaml
from triage.vcs.git import Repo


@dataclass(frozen=True)
class Change:
    repo: Path
    """A repository. It may be bare, if `head` is given."""
    config: str = FILE_NAME
    """The settings file, from the root of the repository."""
    head: str | None = None
    """A commit. None: the working tree."""
    base: str | None = None
    """Head is compared with its merge base with this. None: run everything on the one commit."""
    base_name: str | None = None
    """What to call base in reports, such as `main`, where `base` is a commit's id."""

    @classmethod
    def of(cls, project: Project, base: str | None = None) -> "Change":
        """The working tree that holds `project`."""
        top = Repo.open(project.root).path
        config = (project.root / project.document.file).relative_to(top).as_posix()
        return cls(top, config, base=base)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.config)


@dataclass(frozen=True)
class CheckOptions:
    host: Host | None = None
    """Where the repository's commands run. None: on this machine."""
    url: str | None = None
    """A deployed preview of head. There is then no base to start, and `history` stands in."""
    history: Mapping[str, Status] = field(default_factory=dict)
    """The last status of each test file on the base branch."""
    run_all: bool = False
    compare: bool = False
    """Also run the tests on base, and list what passing tests see differently."""
    accept_weakened: bool = False
    """A person accepts all of this change's weakenings."""
    accepted: Collection[str] = ()
    """The ids of the weakenings that a person has accepted before."""
    map_file: Path | None = None
    """The selection map."""
    installs: Sequence[Path] = ()
    """Folders that keep the results of `app.install` between checks. Only the first is written."""
    shard: str | None = None
    """Such as `2/4`."""
    progress: Callable[[TestResult], None] | None = None
    """Called as each test of the first run ends."""
    note: Callable[[str], None] | None = None
    """Called with a few words as each experiment starts."""


def read_settings(repo: Path, commit: str, config: str = FILE_NAME) -> Settings | None:
    """A commit's settings, or None if it has no such file. Invalid ones raise `UserError`."""
    data = _settings_text(Repo(repo), commit, config)
    if data is None:
        return None
    return validate(Settings, parse_yaml(data, posixpath.basename(config)))


def _settings_text(git: Repo, ref: str, config: str) -> bytes | None:
    """The settings file of a commit, or None. A link is followed, so it does not count as none."""
    with git.popen("cat-file", "--batch", "--follow-symlinks") as process:
        output, _ = process.communicate(os.fsencode(f"{git.resolve(ref)}:{config}\n"))
    heading, _, content = output.partition(b"\n")
    if heading.endswith(b" missing"):
        return None
    return content[:-1] if heading.split()[1:2] == [b"blob"] else b""


def trusted_settings(change: Change, own: Settings) -> tuple[Settings, UserError | None]:
    """The settings that a change may not choose for itself, and what is wrong with base's.

    `own` are head's. Base's are read at its tip, so that a new quarantine holds for branches that
    are behind it.
    """
    if not change.base:
        return own, None
    try:
        theirs = read_settings(change.repo, change.base, change.config)
    except UserError as error:
        # The change may be the one that mends them, so it must run, but without these privileges.
        granted = {"url", "headers", "disposable"}
        app = own.app.model_copy(update=AppSettings().model_dump(include=granted))
        data = _settings_text(Repo(change.repo), change.base, change.config)
        read = salvage_settings(data or b"", own)
        return Settings(
            tests=own.tests, app=app, protected=read.protected, errors=read.errors
        ), error
    # Where base has none the change sets intently up, and there is no rule yet to get round.
    return theirs or own.model_copy(update={"quarantine": [], "notify": NotifySettings()}), None


def salvage_settings(data: bytes, own: Settings) -> Settings:
    """What can be read of base's settings where they are wrong, one top-level key at a time.

    Head's value in `own` stands in for one that cannot be read, except that a change cannot choose
    its `errors`, and that every test is protected if `protected` cannot be read.
    """
    values: dict[str, object] = {}
    unread = b""
    for part in re.split(rb"(?m)^(?=\w+ *:)", data):
        try:
            read = validate(Settings, parse_yaml(part, FILE_NAME))
            values |= {key: getattr(read, key) for key in read.model_fields_set}
        except UserError:
            unread += re.sub(rb"(?m)^ *#.*", b"", part.replace(b"\0", b""))
    for key in Settings.model_fields.keys() - values.keys() - {"errors"}:
        if re.search(rf"(?<![\w/]){key}\b(?!/)".encode(), unread):
            values[key] = getattr(own, key)
    if b"protected" in unread:
        values["protected"] = ["*"]
    return Settings().model_copy(update=values)
