"""Splitting a suite over machines, and joining their results."""

import codecs
import json
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from runner.errors import Place, UserError
from runner.evidence.pictures import EVIDENCE, PORTRAITS
from runner.report.folder import read_result
from runner.result import ModelUsage, Result, Selection, TestResult
from runner.suite.loader import Test
from runner.suite.project import Project

T = TypeVar("T")

TIMES = ".times.json"
"""In the tests folder: the seconds that each test file takes."""
_Times = TypeAdapter(dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]])


@dataclass(frozen=True)
class Shard:
    index: int
    total: int

    def __str__(self) -> str:
        return f"{self.index}/{self.total}"


def parse_shard(text: str) -> Shard:
    found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UserError(f"--shard {text}: write which shard and how many there are, such as 2/4")
    return Shard(int(found[1]), int(found[2]))


def pick(tests: Sequence[Test], shard: Shard, project: Project) -> list[Test]:
    """The tests of one shard. Each file, longest first, goes to the shard with the least work.

    Give it the whole suite: shards may select differently, and no test may fall between them.
    For the same reason the times come from a committed file, which every machine has alike.
    """
    steps: Counter[str] = Counter()
    for test in tests:  # by file, so that a test's data rows and its lock stay together
        steps[test.file] += 0 if test.script.skip else len(test.script.steps)
    times = _read_times(project)
    known = sorted(file for file in steps if file in times and steps[file])
    per_step = (
        sum(times[file] for file in known) / sum(steps[file] for file in known) if known else 1
    )
    cost = {file: times[file] if file in known else steps[file] * per_step for file in steps}
    loads, ours = [0.0] * shard.total, set()
    for file in sorted(cost, key=lambda file: (-cost[file], file)):
        lightest = loads.index(min(loads))
        loads[lightest] += cost[file]
        if lightest == shard.index - 1:
            ours.add(file)
    return [test for test in tests if test.file in ours]


def save_times(project: Project, results: Sequence[TestResult]) -> None:
    """Record how long the files whose tests passed took. Other files keep their old times."""
    times, failed = _read_times(project), {result.file for result in results if result.failure}
    taken: defaultdict[str, float] = defaultdict(float)
    for result in results:
        if result.status != "skipped" and result.file not in failed:
            taken[result.file] += result.seconds
    times |= {file: max(round(seconds, 1), 0.1) for file, seconds in taken.items()}
    kept = {file: times[file] for file in project.test_files() if file in times}
    try:
        (project.tests_folder / TIMES).write_text(json.dumps(kept, indent=2) + "\n")
    except OSError as error:
        place = Place(f"{project.settings.tests}/{TIMES}")
        raise UserError(f"the times cannot be written: {error.strerror}", place) from None


def _read_times(project: Project) -> dict[str, float]:
    file = f"{project.settings.tests}/{TIMES}"
    if not (project.root / file).exists():
        return {}
    try:
        return _Times.validate_json(project.read(file).removeprefix(codecs.BOM_UTF8))
    except ValidationError:
        problem = "this is not a list of times. Delete it, and run `intently run --save-times`"
        raise UserError(problem, Place(file)) from None


def merge(folders: Sequence[Path], out: Path) -> Result:
    """One result, with its evidence copied to `out`. A shard that is missing is an error."""
    parts = [read_result(folder, "Give each shard's --out") for folder in folders]
    _require_all(parts)
    for folder in folders:
        for name in (EVIDENCE, PORTRAITS):
            if (folder / name).is_dir():
                shutil.copytree(folder / name, out / name, dirs_exist_ok=True, symlinks=True)
    whole = parts[0].model_copy(update={"shard": None, "fix": None})
    whole.tests = sorted((test for part in parts for test in part.tests), key=lambda t: t.file)
    whole.selection = _selection(parts)
    whole.weakened = _distinct([weakening for part in parts for weakening in part.weakened])
    whole.warnings = _distinct([warning for part in parts for warning in part.warnings])
    whole.written_locks = _distinct([file for part in parts for file in part.written_locks])
    whole.seconds = max(part.seconds for part in parts)
    whole.usage = ModelUsage(
        model=next((part.usage.model for part in parts if part.usage.model), None),
        calls=sum(part.usage.calls for part in parts),
        input_tokens=sum(part.usage.input_tokens for part in parts),
        output_tokens=sum(part.usage.output_tokens for part in parts),
    )
    findings = [finding for part in parts for finding in part.findings]
    whole.findings = list({finding.signature: finding for finding in reversed(findings)}.values())[
        ::-1
    ]
    for finding in whole.findings:
        finding.tests = sorted(
            {t for f in findings if f.signature == finding.signature for t in f.tests}
        )
    _merge_fixes(whole, list(zip(folders, parts, strict=True)), out)
    return whole


def _merge_fixes(whole: Result, parts: list[tuple[Path, Result]], out: Path) -> None:
    """Join the shards' fixes. Where two have fixed one shared flow, the first one's is used."""
    patch: dict[bytes, bytes] = {}
    for folder, part in parts:
        if fix := part.fix:
            for piece in re.split(rb"(?m)^(?=diff --git )", (folder / fix.patch).read_bytes()):
                patch.setdefault(piece.partition(b"\n")[0], piece)
            whole.fix = whole.fix or fix
            known = {file.path for file in whole.fix.files}
            whole.fix.files += [file for file in fix.files if file.path not in known]
            whole.fix.edits = _distinct([*whole.fix.edits, *fix.edits])
            whole.fix.verified_tests = _distinct([*whole.fix.verified_tests, *fix.verified_tests])
            whole.fix.draft |= fix.draft
    if whole.fix:
        (out / whole.fix.patch).write_bytes(b"".join(patch.values()))


def _require_all(parts: list[Result]) -> None:
    if len(commits := {part.commits.head[:7] for part in parts if part.commits}) > 1:
        raise UserError(f"the shards ran on different commits: {', '.join(sorted(commits))}")
    # Only the first shard lists weakenings, and they depend on the base.
    if len({(part.commits.base, part.commits.folder) for part in parts if part.commits}) > 1:
        raise UserError("the shards checked different projects, or against different bases")
    shards = [parse_shard(part.shard) for part in parts if part.shard]
    total = max((shard.total for shard in shards), default=0)
    for index in range(1, total + 1):
        if (count := shards.count(Shard(index, total))) != 1:
            problem = "is missing, so its tests did not run" if count == 0 else "is given twice"
            raise UserError(f"shard {index}/{total} {problem}")


def _selection(parts: list[Result]) -> list[Selection]:
    """For each file, the choice that agrees with what ran. Shards may have had different maps."""
    ran = {test.file for part in parts for test in part.tests}
    choices = [choice for part in parts for choice in part.selection]
    agreed = {choice.file: choice for choice in choices if choice.selected == (choice.file in ran)}
    for choice in choices:
        if choice.file not in agreed:
            raise UserError(f"{choice.file} is affected, and no shard ran it. Run them all again")
    return sorted(agreed.values(), key=lambda choice: choice.file)


def _distinct(items: list[T]) -> list[T]:
    return list({repr(item): item for item in items}.values())
