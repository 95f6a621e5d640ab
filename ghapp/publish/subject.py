"""What was checked, and the names and addresses that follow from it."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict

from ghapp.github import Pull
from ghapp.publish import markdown as md
from runner.report.view import at
from runner.suite.settings import FILE_NAME

OWN_BRANCHES = "intently/"


def check_name(folder: str) -> str:
    return f"intently ({folder})" if folder else "intently"


class Subject(BaseModel):
    model_config = ConfigDict(frozen=True)

    repository: str
    """As `owner/name`."""
    url: str
    """The repository's page."""
    sha: str
    run: str
    """Names this run and no other, so that a repeated step finds what it already wrote."""
    branch: str = ""
    default: bool = False
    """It is the default branch."""
    pull: Pull | None = None
    config: str = FILE_NAME
    """The settings, from the root of the repository."""

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.config)

    @property
    def check_name(self) -> str:
        return check_name(self.folder)

    @property
    def key(self) -> str:
        """A name that is the same for every run of one pull request or branch."""
        name = f"pull-{self.pull.number}" if self.pull else f"branch-{self.branch}"
        return posixpath.join(self.folder, name)

    @property
    def label(self) -> str:
        name = f"#{self.pull.number}" if self.pull else f" {self.branch or self.sha[:7]}"
        return self.repository + name + (f" ({self.folder})" if self.folder else "")

    @property
    def is_ours(self) -> bool:
        return (self.pull.branch if self.pull else self.branch).startswith(OWN_BRANCHES)

    @property
    def fix_branch(self) -> str:
        project = re.sub(r"[^\w-]+", "-", self.folder).strip("-")
        name = f"fix-{self.pull.number}" if self.pull else "locks"
        return OWN_BRANCHES + "-".join(filter(None, [name, project]))

    def path(self, file: str) -> str:
        """Git's name for a file that a result names."""
        return posixpath.normpath(posixpath.join(self.folder, file))

    def source(self, file: str, line: int | None = None) -> str:
        """A Markdown link to a line of the commit."""
        path = self.path(file)
        url = f"{self.url}/blob/{self.sha}/{quote(path, errors='replace')}"
        inside = not path.startswith(("../", "/")) and len(url) < 600
        anchor = f"#L{line}" if line else ""
        return md.link(md.code(at(path, line)), url + anchor if inside else None)


@dataclass(frozen=True)
class Links:
    report: str | None = None
    evidence: Callable[[str], str] | None = None
    """Turns the path of a picture or patch in the output folder into an address."""

    def to(self, path: str | None) -> str | None:
        return self.evidence(path) if path and self.evidence else None

    def picture(self, label: str, path: str | None) -> str | None:
        """A Markdown image. `label` is not escaped, so it must be our own text."""
        return "!" + md.link(label, url) if (url := self.to(path)) else None
