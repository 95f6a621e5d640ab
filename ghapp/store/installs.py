"""Where this machine keeps the results of `app.install` from one check to the next.

Each pull request writes to a folder of its own, so that none can plant files for another. All may
read the default branch's.
"""

from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from runner.app.scratch import remove_tree


def of_repository(home: Path, repository: int) -> Path:
    return home / "installs" / str(repository)


def of_topic(home: Path, repository: int, topic: str) -> Path:
    return of_repository(home, repository) / sha256(topic.encode()).hexdigest()[:16]


def remove_unused(home: Path, since: datetime) -> None:
    """Remove the folders to which no install was added since then."""
    for folder in home.glob("installs/*/*"):
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < since.timestamp():
                remove_tree(folder)
