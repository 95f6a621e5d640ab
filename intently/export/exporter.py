"""Replays tests, writes them as pytest-playwright files, and runs those files."""

import asyncio
import json
import os
import re
import signal
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files as packaged
from pathlib import Path
from xml.etree import ElementTree

from intently.export.modules import Modules, marker, module, refuse_unsupported, skipped
from intently.export.replay import Replay
from intently.export.source import NotExportable, identifier
from runner.app.scratch import temporary_folder
from runner.errors import UserError
from runner.runner import Options, Runner, open_runner
from runner.suite.loader import Test
from runner.suite.project import Project

TAKEN = {*sys.stdlib_module_names, "playwright", "pytest"}
"""A package of such a name would be imported in the real one's place."""


@dataclass
class Exported:
    count: int = 0
    left_out: dict[str, str] = field(default_factory=dict)
    """Why, by test file."""
    skipped: list[str] = field(default_factory=list)
    """The tests with `skip`, which are not replayed and so have no steps in the export."""
    failing: dict[str, str] = field(default_factory=dict)
    """Where and how an exported test fails, by test file."""


async def export(
    project: Project, tests: Sequence[Test], out: Path, url: str | None = None
) -> Exported:
    out = out.resolve()
    if not out.name.isidentifier() or out.name in TAKEN:
        raise UserError(f"{out.name} cannot be the name of a Python package. Give another --out")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(
            f"{out} is not an empty folder, and is never overwritten. Give another --out"
        )
    names = _names(project, dict.fromkeys(test.file for test in tests), "test_")
    with temporary_folder() as scratch:
        async with open_runner(project.settings, scratch) as runner:
            replay = Replay()
            exported = Exported(left_out=await _replay(runner, project, tests, url, replay))
            flows = _names(project, sorted({file for t in tests for file in t.flows}), "flow_")
            modules = Modules(project, flows, replay.steps, runner.browsers.context_options)
            _write(out, _files(modules, tests, names, out, exported))
        if exported.count:
            failures = await _run_pytest(project, out, url, scratch / "junit.xml")
            for file, name in names.items():
                has_steps = file not in exported.left_out and file not in exported.skipped
                if has_steps and (how := failures.get(name, failures.get(""))):
                    exported.failing[file] = runner.redact(how)
    return exported


async def _replay(
    runner: Runner, project: Project, tests: Sequence[Test], url: str | None, replay: Replay
) -> dict[str, str]:
    """Run the tests, with no guess and no model. Returns how each that failed did, by file."""
    runner.model = None
    hooks = Options(
        url=url, guess=False, workers=1, on_target=replay.on_target, after_step=replay.after_step
    )
    failed = {}
    for test in (await runner.run(project, tests, hooks)).tests:
        if (failure := test.failure) and failure.kind != "model":  # such a step is named later
            place = f"{failure.file}:{failure.line}: " if failure.file else ""
            failed[test.file] = f"{place}it fails: {failure.message}"
    return failed


def _files(
    modules: Modules, tests: Sequence[Test], names: dict[str, str], out: Path, exported: Exported
) -> dict[str, bytes]:
    """The content of each file to write. Each test is counted in `exported`, or named there."""
    project, by_file = modules.project, {test.file: test for test in tests}
    written: dict[str, bytes] = {}
    functions: dict[str, list[str]] = {}
    for file, name in names.items():
        test, about = by_file[file], f"Exported from {file}."
        if test.script.skip:
            exported.skipped.append(file)
            written[f"{name}.py"] = module(about, [skipped(name, test.script.skip)]).encode()
            continue
        try:
            if file in exported.left_out:
                raise NotExportable(exported.left_out[file])
            refuse_unsupported(project, test)
            own = {f: modules.flow(flow, test.locks[f]) for f, flow in test.flows.items()}
            code = modules.test(test, name)
        except NotExportable as why:
            exported.left_out[file], code = str(why), skipped(name, f"Not exported: {why}")
        else:
            exported.count += 1
            functions |= own
            for upload in test.uploads:
                inside = upload.removeprefix(f"{project.settings.tests}/")
                written[f"files/{inside}"] = project.read(upload)
        written[f"{name}.py"] = module(about, [code]).encode()
    if functions:
        about = "Steps that several tests share."
        written["flows.py"] = module(about, functions.values(), is_flows=True).encode()
    written["settings.json"] = _settings(modules, tests, out).encode()
    for helper in (packaged(__package__) / "plain").iterdir():
        if helper.name.endswith(".py"):
            written[helper.name] = helper.read_bytes()
    return written


def _names(project: Project, files: Iterable[str], prefix: str) -> dict[str, str]:
    names: dict[str, str] = {}
    for file in files:
        stem = file.removeprefix(f"{project.settings.tests}/").rpartition(".")[0]
        name = identifier(prefix + stem.lstrip("_")).lower()
        while name in names.values():
            name += "_"
        names[file] = name
    return names


def _settings(modules: Modules, tests: Sequence[Test], out: Path) -> str:
    settings = modules.project.settings
    ours = {"disposable", "independent", "environments", "self_signed"}
    content = {
        "root": os.path.relpath(modules.project.root, out),
        "app": settings.app.model_dump(exclude_none=True, exclude=ours),
        "timeout": settings.timeout,
        "browser_context_args": modules.context_options(settings.browser),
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


async def _run_pytest(project: Project, out: Path, url: str | None, report: Path) -> dict[str, str]:
    """Run the exported tests. Returns each failure by its module, or by "" if pytest's own."""
    options = [f"--junitxml={report}", f"--output={report.with_name('artifacts')}", "--tb=short"]
    options += [f"--browser={project.settings.browser.engine}", "-p", "no:cacheprovider"]
    # The project's own pytest settings and fixtures may need packages that we do not have.
    options += ["-c", os.devnull, f"--rootdir={out}", f"--confcutdir={out}"]
    options += [f"--base-url={url}"] if url else []
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-B", "-P", "-m", "pytest", *options, str(out)),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:  # an interrupted pytest still stops the app
            process.send_signal(signal.SIGINT)
            await process.communicate()
    if process.returncode not in (0, 1) or not report.exists():
        return {"": f"pytest did not run it: {output.decode(errors='replace')[-1000:].strip()}"}
    return {
        case.attrib["name"].partition("[")[0]: _describe(problem)
        for case in ElementTree.parse(report).iter("testcase")
        for problem in case
        if problem.tag in ("failure", "error")
    }


def _describe(problem: ElementTree.Element) -> str:
    """The last line of an exported test or flow in a traceback, and the error."""
    frames = re.findall(r"(?m)^(\S*(?:test_\w+|flows)\.py:\d+): in .*\n +(.*)", problem.text or "")
    where = [f"{place}: {code}" for place, code in frames[-1:]]
    return "\n".join([*where, *problem.attrib.get("message", "").splitlines()[:2]])
