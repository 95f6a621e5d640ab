"""Which lock entries a run adds or rewrites, and writing them."""

from collections.abc import Iterable, Mapping

from runner.errors import Place, UserError
from runner.steps.context import Outcome, StepId
from runner.suite.files import StepFile, lock_file
from runner.suite.loader import Test
from runner.suite.lock import NO_LOCK, NO_WRITE, Lock, LockEntry, no_write_key
from runner.suite.project import Project


def changed_locks(outcomes: Iterable[tuple[Test, Outcome]], *, update: bool) -> dict[str, Lock]:
    """The locks that a run changes, by the file of their test or flow.

    A failing test adds nothing, and an entry that still found its element is never rewritten.
    """
    scripts: dict[str, tuple[StepFile, Lock]] = {}
    fresh: dict[StepId, LockEntry] = {}
    failing = set()
    passing = []
    for test, outcome in outcomes:
        if not outcome.attempt.passed:
            failing.add(test.file)
            continue
        passing.append((test, outcome))
        scripts |= {s.file: (s, test.locks.get(s.file, NO_LOCK)) for s in test.scripts}
        for step, entry in (outcome.entries | (outcome.healed if update else {})).items():
            # Of the tests that share a step, the first for which it wrote is locked.
            if step not in fresh or (entry.effect.accepted and not fresh[step].effect.accepted):
                fresh[step] = entry
    for test, outcome in passing:
        for file, key in outcome.without_write | (outcome.unwritten.keys() if update else set()):
            shared = fresh.get((file, key)) or scripts[file][1].steps.get(key)
            if shared and shared.effect.accepted:
                fresh[test.file, no_write_key(file, key, test.row)] = LockEntry()
    changed = {}
    for file, (script, old) in scripts.items():
        new = {key: entry for (owner, key), entry in fresh.items() if owner == file}
        lock = _in_order(script, old.steps | new)
        tidied = update and lock.steps.keys() != old.steps.keys()
        if file not in failing and (new or tidied or old is NO_LOCK):
            changed[file] = lock
    return changed


def _in_order(script: StepFile, entries: Mapping[str, LockEntry]) -> Lock:
    """A lock in the order of the file's steps, without the entries of steps that are gone."""
    keys = []
    for step in script.all_steps():
        if entry := entries.get(step.key):
            keys += [step.key, *(f"{step.key} > {n}" for n in range(1, len(entry.actions) + 1))]
    keys += sorted(key for key in entries if NO_WRITE in key)
    return Lock(steps={key: entries[key] for key in keys if key in entries})


def write_locks(project: Project, locks: Mapping[str, Lock]) -> None:
    for script, lock in locks.items():
        path = project.root / lock_file(script)
        draft = path.with_name(f".{path.name}.new")
        try:
            draft.write_bytes(lock.text().encode())
            draft.replace(path)
        except OSError as error:
            problem = f"the lock cannot be written: {error.strerror}. `--frozen` writes none"
            raise UserError(problem, Place(lock_file(script))) from None
