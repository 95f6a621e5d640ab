"""What the Action tells the runner: annotations, outputs, the summary and the exit status."""

import secrets
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ghapp.action.context import Workflow
from ghapp.publish import Published
from ghapp.publish import markdown as md
from ghapp.publish.annotations import Annotation
from runner.report.plain_text import JOINER, clip, line
from runner.result import Result

MOST_OF_A_LEVEL = 10
_COMMANDS = {"failure": "error", "warning": "warning", "notice": "notice"}


@contextmanager
def commands_ignored() -> Iterator[None]:
    """Have the runner ignore workflow commands, since we print text from pages and logs."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        # The runner obeys stderr too, and does not keep the two streams in order.
        with redirect_stderr(sys.stdout):
            yield
    finally:
        print(f"\n::{token}::", flush=True)


def annotate(problems: Iterable[str], notes: Iterable[Annotation]) -> None:
    """Print the annotations. `problems` go first, since GitHub drops those over its limit."""
    shown: Counter[str] = Counter()
    for problem in problems:
        shown["warning"] += 1
        command("warning", problem, title="intently")
    for note in notes:
        shown[note.level] += 1
        if shown[note.level] <= MOST_OF_A_LEVEL:
            place = {"file": note.path, "line": str(note.line)}
            command(_COMMANDS[note.level], note.message, **place, title=note.title)


def command(name: str, message: str, **properties: str) -> None:
    listed = ",".join(
        f"{key}={_escape(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    print(f"::{name} {listed}::{_escape(message)}", flush=True)


def _escape(text: str) -> str:
    # The older form of a command, `##[name]`, counts anywhere in a line.
    return clip(text, 3000).replace("%", "%25").replace("\n", "%0A").replace("##[", f"##{JOINER}[")


def set_outputs(file: Path | None, outputs: dict[str, str]) -> None:
    append(file, "".join(f"{name}={line(value, 4000)}\n" for name, value in outputs.items()))


def append(file: Path | None, text: str) -> None:
    if file:
        with file.open("a", encoding="utf-8") as stream:
            stream.write(text)


@dataclass
class JobEnd:
    status: int
    title: str
    summary: str = ""
    annotations: list[Annotation] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Things to mend that do not change the verdict."""
    outputs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Result, published: Published) -> Self:
        fix = published.fix
        problems = [fix.why] if fix.problem else []
        problems += [str(delivery) for delivery in published.deliveries if delivery.error]
        causes = sorted({test.cause for test in result.tests if test.blocks and test.cause})
        outputs = {
            "conclusion": published.conclusion,
            "causes": ",".join(causes),
            "fix-pr": fix.pull.url if fix.pull and fix.state == "open" else "",
        }
        status = int(published.conclusion == "failure")
        return cls(
            status, published.title, published.summary, published.annotations, problems, outputs
        )

    def report(self, workflow: Workflow) -> None:
        unsaid = [text for text in self.problems if md.prose(text) not in self.summary]
        summary = md.paragraphs(
            f"## intently: {md.prose(self.title)}", self.summary, md.bullets(unsaid, md.prose)
        )
        append(workflow.step_summary, summary + "\n")
        conclusion = "failure" if self.status else "success"
        set_outputs(workflow.output, {"conclusion": conclusion} | self.outputs)
        annotate(self.problems, self.annotations)
