"""Follows "Getting started" from top to bottom, and holds each command to the output it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.repo import ENV

PAGE = Path(__file__).parents[2] / "docs/getting-started.md"
FILES = {"html": "index.html", "yaml": "tests/intent/pack.yaml"}
AUTHOR = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Test"), ("EMAIL", "test@example.com"))
}


def without_times(text):
    return " ".join(re.sub(r"[\d.]+ ?s\b", "", text).split())


def test_the_tutorial_works_as_it_is_written(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | ENV | AUTHOR | {"PATH": path}
    ran = 0
    for fence in (t for t in MarkdownIt().parse(PAGE.read_text("utf-8")) if t.type == "fence"):
        if fence.info in FILES:
            (tmp_path / FILES[fence.info]).write_text(fence.content)
        elif fence.info == "diff":
            old, new = (line[1:] for line in fence.content.splitlines())
            page = tmp_path / FILES["html"]
            assert old in page.read_text()
            page.write_text(page.read_text().replace(old, new))
        elif fence.info == "console":
            for command, *shown in map(str.splitlines, fence.content.split("$ ")[1:]):
                done = subprocess.run(
                    f"{command} 2>&1", shell=True, cwd=tmp_path, env=env, stdout=subprocess.PIPE
                )
                printed, ran = done.stdout.decode(), ran + 1
                for line in (line for line in shown if line.strip() != "..."):
                    assert without_times(line) in without_times(printed), printed
    assert ran, "the page has no commands"
