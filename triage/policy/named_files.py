"""The files that a test's steps name: those that it uploads, and the scripts that it runs."""

from collections.abc import Sequence

from runner.suite.loader import beside
from runner.suite.project import Project
from runner.suite.steps import Run, Upload
from triage.policy.step_diff import FlatStep
from triage.scripts import scripts_of


def named_files(project: Project, steps: Sequence[FlatStep]) -> dict[str, str]:
    """Each file, by the name under which the test knows it."""
    found = {}
    for flat in steps:
        if isinstance(flat.step, Upload):
            found[f"upload {flat.keys['file']}"] = beside(flat.step.place.file, flat.keys["file"])
        elif isinstance(flat.step, Run):
            found |= {file: file for file in scripts_of(project, flat.keys["run"])}
    return found
