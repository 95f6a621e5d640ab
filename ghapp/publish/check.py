"""A check run, from queued to completed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any, Literal, Self

from ghapp.github import GitHubError, Repository
from ghapp.publish import markdown as md
from ghapp.publish import summary
from ghapp.publish.annotations import Annotation
from ghapp.publish.subject import Subject
from runner.errors import UserError
from runner.report.plain_text import counted, line
from runner.result import TestResult

Conclusion = Literal["success", "failure", "neutral", "cancelled", "action_required"]

RERUN, RUN_ALL, APPROVE, ACCEPT = "rerun", "run-all", "approve", "accept"
_BUTTONS = {
    RERUN: ("Run again", "Run all of this check's tests again"),
    RUN_ALL: ("Run all", "Run every test, affected or not"),
    APPROVE: ("Approve and run", "Run this commit's code and tests"),
    ACCEPT: ("Accept weakenings", "Accept those that this check lists"),
}
HOW_TO_ACCEPT = "someone with write access can press **Accept weakenings**"
MOST_ANNOTATIONS = 50  # one request's worth, so that a retry can tell whether they arrived
PROGRESS_SECONDS = 15
"""The first pause between updates. It doubles, since GitHub allows 500 writes an hour."""


class Check:
    def __init__(self, remote: Repository, id: int, url: str | None = None) -> None:
        self.remote = remote
        self.id = id
        self.url = url
        self.completed = False
        self._next_progress = 0.0
        self._pause = PROGRESS_SECONDS

    @classmethod
    async def open(
        cls, remote: Repository, subject: Subject, details_url: str | None = None
    ) -> Self:
        """The check of `subject.run`, queued if it did not exist."""
        fields: dict[str, Any] = {"details_url": details_url} if details_url else {}
        run = await remote.checks.ensure(
            subject.sha, subject.check_name, subject.run, status="queued", **fields
        )
        check = cls(remote, run.id, run.url)
        check.completed = run.status == "completed"
        return check

    @property
    def progress_is_due(self) -> bool:
        return not self.completed and monotonic() >= self._next_progress

    async def progress(self, note: str = "", done: Sequence[TestResult] = ()) -> None:
        """Show progress if an update is due, and ignore a failure. Await it before completing."""
        if not self.progress_is_due:
            return
        self._next_progress = monotonic() + self._pause
        self._pause *= 2
        failed = [test for test in done if test.status == "failed"]
        counts = f"{counted(len(done), 'test')} done, {len(failed):,} failed so far" if done else ""
        title = line(": ".join(filter(None, [note, counts])) or "Running", 200)
        so_far = md.bullets(failed, lambda test: f"Failed: {md.prose(test.name, 200)}")
        output = {"title": title, "summary": so_far or "Nothing has failed so far."}
        api = self.remote.api
        hasty = Repository(
            replace(api, timeouts=replace(api.timeouts, attempts=1)), self.remote.name
        )
        with suppress(GitHubError):
            await hasty.checks.update(self.id, "show progress", status="in_progress", output=output)

    async def complete(
        self,
        conclusion: Conclusion,
        title: str,
        text: str,
        notes: Sequence[Annotation] = (),
        buttons: Sequence[str] = (),
    ) -> None:
        self.completed = True
        output: dict[str, Any] = {"title": line(title, 250), "summary": text}
        output["annotations"] = [_annotation(note) for note in notes[:MOST_ANNOTATIONS]]
        if len(notes) > MOST_ANNOTATIONS:
            output["text"] = (
                f"The first {MOST_ANNOTATIONS} of {len(notes):,} annotations are shown."
            )
        actions = [
            {"identifier": name, "label": _BUTTONS[name][0], "description": _BUTTONS[name][1]}
            for name in buttons
        ]
        fields = {"status": "completed", "conclusion": conclusion, "actions": actions}
        await self.remote.checks.update(
            self.id, f"complete the check: {conclusion}", output=output, **fields
        )

    async def could_not_run(self, why: str) -> None:
        """Fail the check, even in trial mode: neutral would satisfy a required check."""
        await self.complete("failure", "Could not run", summary.could_not_run(why), (), [RUN_ALL])

    async def misconfigured(self, error: UserError, subject: Subject) -> None:
        await self.complete("failure", *explain_mistake(error, subject))

    async def cancelled(self, why: str) -> None:
        await self.complete("cancelled", "Cancelled", md.prose(why))

    async def awaiting_approval(self, why: str) -> None:
        text = (
            f"{md.prose(why)} Testing it runs its code with the repository's secrets, so read it"
            " and then press **Approve and run**. Each new commit needs its own approval."
        )
        await self.complete("action_required", "Waiting for a maintainer", text, (), [APPROVE])


def explain_mistake(error: UserError, subject: Subject) -> tuple[str, str, list[Annotation]]:
    """The title, summary and annotation for wrong settings or a wrong test."""
    if not (place := error.place):
        return "Could not run", summary.could_not_run(error.message), []
    text = summary.misconfigured(error.message, subject.source(place.file, place.line))
    note = Annotation.on(subject, place.file, place.line, "failure", "Mistake", error.message)
    return f"A mistake in {note.path}", text, [note]


def _annotation(note: Annotation) -> dict[str, str | int]:
    return {
        "path": note.path,
        "start_line": note.line,
        "end_line": note.line,
        "annotation_level": note.level,
        "title": note.title,
        "message": note.message,
    }
