"""Writes the files of `intently export`, and lists the steps whose locator is a guess."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files as packaged
from pathlib import Path

from intently.export.locators import section_of
from intently.export.modules import Modules, marker, module, skipped
from intently.export.source import NotExportable, identifier
from runner.errors import UserError
from runner.suite import steps as verbs
from runner.suite.loader import Test
from runner.suite.lock import Lock
from runner.suite.project import Project

SCOPE = "`within` knows only rows, items, forms, sections, dialogs and `.card` elements"
DROP = "where a drag ends is found by its words alone"
OPTION = "a custom drop-down's choice is found by its role, such as `option`"


def doubts(test: Test) -> Iterator[tuple[str, str]]:
    """Each reason with the step that it is about, in the test and in the flows that it uses."""
    for script in test.scripts:
        for step in script.all_steps():
            for reason in _reasons(step, test.locks[script.file]):
                yield reason, f"{step.place}  {step.title}"


def _reasons(step: verbs.Step, lock: Lock) -> Iterator[str]:
    entry = lock.steps.get(step.key)
    if getattr(step, "within", None) or (isinstance(step, verbs.Targeted) and section_of(entry)):
        yield SCOPE
    if isinstance(step, verbs.Drag):
        yield DROP
    element = entry.element if entry else None
    if isinstance(step, verbs.Select) and element and element.tag != "select":
        yield OPTION
    if isinstance(step, verbs.Do) and entry:
        for index, written in enumerate(entry.actions or (), 1):
            if "in" in written or section_of(lock.steps.get(f"{step.key} > {index}")):
                yield SCOPE


TAKEN = {*sys.stdlib_module_names, "playwright", "pytest"}
"""A package of such a name would be imported in the real one's place."""


@dataclass
class Exported:
    count: int = 0
    left_out: dict[str, str] = field(default_factory=dict)
    """Why, by test file."""
    doubtful: dict[str, list[str]] = field(default_factory=dict)
    """The exported steps that may need a locator written by hand, by reason."""


def export(project: Project, tests: Sequence[Test], out: Path) -> Exported:
    out = out.resolve()
    if not out.name.isidentifier() or out.name in TAKEN:
        raise UserError(f"{out.name} cannot be the name of a Python package. Give another --out")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(
            f"{out} is not an empty folder, and is never overwritten. Give another --out"
        )
    by_file = {test.file: test for test in tests}
    flows = sorted({file for test in tests for file in test.flows})
    modules = Modules(project, _names(project, flows, "flow_"))
    exported, written = Exported(), {}
    functions: dict[str, list[str]] = {}
    for file, name in _names(project, by_file, "test_").items():
        test = by_file[file]
        try:
            own = {f: modules.flow(flow, test.locks[f]) for f, flow in test.flows.items()}
            code = modules.test(test, name)
        except NotExportable as why:
            exported.left_out[file], code = str(why), skipped(name, str(why))
        else:
            exported.count += 1
            functions |= own
            for reason, step in doubts(test):
                if step not in (steps := exported.doubtful.setdefault(reason, [])):
                    steps.append(step)
            for upload in test.uploads:
                inside = upload.removeprefix(f"{project.settings.tests}/")
                written[f"files/{inside}"] = project.read(upload)
        written[f"{name}.py"] = module(f"Exported from {file}.", [code]).encode()
    if functions:
        about = "Steps that several tests share."
        written["flows.py"] = module(about, functions.values(), is_flows=True).encode()
    written["settings.json"] = _settings(project, tests, out).encode()
    for helper in (packaged(__package__) / "plain").iterdir():
        if helper.name.endswith(".py"):
            written[helper.name] = helper.read_bytes()
    _write(out, written)
    return exported


def _names(project: Project, files: Iterable[str], prefix: str) -> dict[str, str]:
    names: dict[str, str] = {}
    for file in files:
        stem = file.removeprefix(f"{project.settings.tests}/").rpartition(".")[0]
        name = identifier(prefix + stem.lstrip("_")).lower()
        while name in names.values():
            name += "_"
        names[file] = name
    return names


def _settings(project: Project, tests: Sequence[Test], out: Path) -> str:
    settings = project.settings
    content = {
        "root": os.path.relpath(project.root, out),
        "app": settings.app.model_dump(exclude_none=True, exclude={"disposable"}),
        "timeout": settings.timeout,
        "screen": settings.browser.model_dump(exclude_none=True, exclude={"engine"}),
        "tags": sorted({marker(tag) for test in tests for tag in test.script.tags}),
    }
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def _write(out: Path, written: dict[str, bytes]) -> None:
    try:
        for name, content in written.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(content)
    except OSError as error:
        raise UserError(f"{out}: cannot write there: {error.strerror}") from None
