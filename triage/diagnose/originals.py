"""Runs base's version of each weakened test on head, to see whether the new one hides a failure."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from runner.runner import Options
from triage.diagnose.experiments import CannotRun, Experiments
from triage.diagnose.new_errors import NewErrors
from triage.diagnose.same_signature import TestRun
from triage.policy.weakening import Weakened
from triage.vcs.checkout import Checkout
from triage.vcs.comparison import Comparison


async def try_originals(
    experiments: Experiments, comparison: Comparison, weakened: Sequence[Weakened]
) -> list[str]:
    """Fill in each `base_status`, and return warnings. It takes at most half of the budget."""
    weakened = [each for each in weakened if each.originals]
    if not weakened:
        return []
    tests = [test for each in weakened for test in each.originals]
    files = {file: data for each in weakened for file, data in each.files.items()}
    head = comparison.head
    settings = head.project.settings.model_copy(update={"vars": weakened[0].variables})
    what = f"Running {comparison.base_name}'s version of the weakened tests"
    half = replace(
        experiments, deadline=experiments.deadline - experiments.seconds_left / 2, forbidden={}
    )
    try:
        with _swapped_in(head, files):
            project = replace(head.project, settings=settings)
            suite = await half.run(what, project, tests, Options("base_test"))
    except CannotRun as why:
        return [str(why)]
    await NewErrors(half, comparison).judge(list(map(TestRun, tests, suite.tests)))
    failed = {result.file for result in suite.tests if result.status not in ("passed", "healed")}
    for each in weakened:
        for weakening in each.weakenings:
            weakening.base_status = "failed" if each.originals[0].file in failed else "passed"
    return []


@contextmanager
def _swapped_in(head: Checkout, files: Mapping[str, bytes]) -> Iterator[None]:
    """Put other files into our copy of head for a while, without writing through a link."""
    with ExitStack() as undo:
        for file, data in files.items():
            path = head.project.root / file
            try:
                if not path.parent.resolve().is_relative_to(head.top):
                    raise CannotRun(f"{file} cannot be restored: a link leads out of the checkout")
                path.parent.mkdir(parents=True, exist_ok=True)
                if path.is_symlink() or path.exists():
                    aside = path.rename(path.with_name(f".{path.name}.head"))
                    undo.callback(aside.replace, path)
                undo.callback(path.unlink, missing_ok=True)
                path.write_bytes(data)
                path.chmod(0o755)
            except OSError as error:
                raise CannotRun(f"{file} cannot be restored: {error.strerror}") from None
        yield
