"""Runs `intently ci` as a job would: in a shallow checkout, with the runner's variables."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from typer.testing import CliRunner

from intently.cli import app

WRITE = {"contents": "write", "pull_requests": "write"}


def checkout(repo, ref, folder):
    """What actions/checkout leaves: one commit, and no credentials."""
    folder.mkdir(parents=True)
    fetch = ["fetch", "--depth=1", repo.path.as_uri(), ref]
    origin = ["remote", "add", "origin", repo.html_url]
    for command in (["init"], origin, fetch, ["checkout", "--detach", "FETCH_HEAD"]):
        subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)


@dataclass
class Ended:
    status: int
    log: str
    summary: str
    outputs: dict
    folder: Path

    @property
    def commands(self) -> list[str]:
        """The lines that the runner would obey, by its own rules."""
        obeyed, until = [], None
        for line in self.log.splitlines():
            if until:
                until = None if line.strip() == until else until
            elif stop := re.fullmatch(r"::stop-commands::(.+)", line):
                until = f"::{stop[1]}::"
            elif line.lstrip().startswith("::") or "##[" in line:
                obeyed.append(line)
        return obeyed

    @property
    def result(self) -> dict:
        assert "result" in self.outputs, self.log
        return json.loads(Path(self.outputs["result"]).read_text())

    @property
    def tests(self) -> dict[str, str]:
        return {Path(test["file"]).stem: test["status"] for test in self.result["tests"]}


class Jobs:
    def __init__(self, github, folder):
        self.github, self.folder, self.count = github, folder, 0
        self.state = folder / "state"
        """Kept from one job to the next, as the cache would."""

    def on_pull(self, pull, *options, **more) -> Ended:
        pull.test_merge()
        ref = f"refs/pull/{pull.number}/merge"
        return self.run(pull.repo, "pull_request", pull.event(), ref, *options, **more)

    def on_push(self, repo, *options, **more) -> Ended:
        return self.run(repo, "push", repo.push_event(), "refs/heads/main", *options, **more)

    def run(
        self,
        repo,
        name,
        event,
        ref,
        *options,
        permissions=WRITE,
        path="",
        prepare=None,
        **variables,
    ) -> Ended:
        """`path` is actions/checkout's, and `prepare` is called with the workspace."""
        self.count += 1
        folder = self.folder / f"job-{self.count}"
        checkout(repo, ref, folder / "workspace" / path)
        if prepare:
            prepare(folder / "workspace")
        (folder / "event.json").write_text(json.dumps(event))
        files = {"OUTPUT": folder / "output", "STEP_SUMMARY": folder / "summary"}
        for file in files.values():
            file.touch()
        given = files | {
            "EVENT_NAME": name,
            "EVENT_PATH": folder / "event.json",
            "REPOSITORY": repo.name,
            "SHA": repo.sha(ref),
            "REF": ref,
            "RUN_ID": self.count,
            "WORKSPACE": folder / "workspace",
            "SERVER_URL": self.github.origin,
            "API_URL": self.github.url,
            "TOKEN": self.github.token(**permissions),
        }
        env = {f"GITHUB_{key}": str(value) for key, value in given.items()} | variables
        command = ["ci", f"--state={self.state}", f"--out={folder / 'out'}", *options]
        with patch.dict(os.environ, env):
            ran = CliRunner().invoke(app, command, catch_exceptions=False)
        outputs = dict(line.split("=", 1) for line in files["OUTPUT"].read_text().splitlines())
        return Ended(ran.exit_code, ran.output, files["STEP_SUMMARY"].read_text(), outputs, folder)
