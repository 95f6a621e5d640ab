"""A fix as a patch for `git apply`."""

import os
from collections.abc import Mapping

from runner.app.scratch import temporary_folder
from triage.copies import write_file
from triage.fix.guard import Blob
from triage.git import Repo


def make_patch(before: Mapping[str, Blob], after: Mapping[str, Blob]) -> bytes:
    """Git writes it, so that odd names, line ends and UTF-16 come out as it reads them."""
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    with temporary_folder() as folder:
        repo, trees = Repo(folder), []
        repo.run("init", "--quiet", "--template=", env=env)
        for files in ({path: before[path] for path in after if path in before}, after):
            for path, blob in files.items():
                write_file(repo.path, path, blob.mode, blob.data)
            repo.run("add", "--all", "--force", env=env)
            trees.append(repo.run("write-tree", env=env).decode().strip())
        return repo.run("diff-tree", "--patch", "--binary", *trees, env=env)
