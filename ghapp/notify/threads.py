"""Decides what to tell one channel of a run: a new message, an edit, a reply, or nothing.

A pull request or branch has one message in a channel, which always shows the current failures.
A failure that is new, and the recovery, are also sent as a reply, so that people are notified.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from ghapp.notify.channel import Link, Message, Posted, Section
from runner.report.diffs import file_diffs
from runner.report.plain_text import capped, counted
from runner.report.view import FindingView, View, at
from runner.result import Result
from runner.suite.settings import Route, Topic


class Thread(BaseModel):
    """A failure that a channel has been told of, and that has not recovered."""

    findings: dict[str, str]
    """Their titles, by signature."""
    posted: Posted | None = None


class Threads(BaseModel):
    """What to keep between the runs of one pull request or branch."""

    version: Literal[1] = 1
    channels: dict[str, Thread] = {}


@dataclass(frozen=True)
class NoResult:
    """A check that could not run."""

    why: str

    def headline(self) -> str:
        return "could not run"


@dataclass(frozen=True)
class Notification:
    """A run to tell of, and the words and links that its messages share."""

    result: Result | NoResult
    topic: Topic
    label: str
    """Such as "acme/shop#12"."""
    sha: str
    run: str
    about: str = ""
    """Such as the pull request's title and author."""
    links: Sequence[Link] = ()
    how_to_accept: str = ""


@dataclass(frozen=True)
class ThreadUpdate:
    """What to send to one channel."""

    message: Message
    """How the thread's first message should read now."""
    reply: Message | None
    """What is worth a notification, if anything."""
    findings: dict[str, str]
    """The titles of the failures that remain, by signature. It is empty after a recovery."""


def plan(run: Notification, routes: Sequence[Route], thread: Thread | None) -> ThreadUpdate | None:
    """Return what to send to the channel that `routes` lead to, or None if nothing."""
    failures = dict(_failures(run, routes))
    warnings = [] if isinstance(run.result, NoResult) else run.result.all_warnings
    warned = [Section("Warnings", warnings)] if warnings else []
    commit = run.sha[:7]
    if failures:
        title = f"{run.label}: {run.result.headline()}"
        message = Message(title, [*failures.values(), *warned], run.links, run.about)
        known = thread.findings if thread else {}
        new = [section for signature, section in failures.items() if signature not in known]
        reply = Message(f"{run.label}: a new failure at {commit}", new, run.links)
        titles = {signature: section.lines[0] for signature, section in failures.items()}
        return ThreadUpdate(message, reply if new else None, titles)
    if not thread or isinstance(run.result, NoResult):
        return None
    state = "passes again" if run.result.conclusion == "success" else "now fails for other reasons"
    title = f"{run.label} {state} at {commit}"
    past = Section("What had failed", list(thread.findings.values()))
    return ThreadUpdate(Message(title, [past, *warned], run.links, run.about), Message(title), {})


def _failures(run: Notification, routes: Sequence[Route]) -> Iterator[tuple[str, Section]]:
    """A section for each failure that one of the routes asks for, with its signature."""
    if isinstance(run.result, NoResult):  # it may hide any failure, so no route's filter applies
        yield "could not run", Section("Nothing is known about this commit", [run.result.why])
        return
    view = View(run.result)
    for fault in view.faults:
        if any(_wants(route, fault) for route in routes):
            yield fault.finding.signature, _describe(fault)
    if all(route.causes or route.tags for route in routes):
        return
    if failed := view.unexplained:
        lines = [
            f"{t.test.name}: {t.failure.message}" if t.failure else t.test.name for t in failed
        ]
        yield "unexplained", Section("Failed, with no cause found", lines)
    if blocking := [weakening for weakening in view.weakenings if weakening.blocks]:
        lines = [f"{weakening.file}: {weakening.what}" for weakening in blocking]
        lines.insert(1, f"If that is meant, {run.how_to_accept}.")
        yield "weakened", Section("A test is weakened", lines)


def _wants(route: Route, fault: FindingView) -> bool:
    tags = {tag for test in fault.tests for tag in test.test.tags}
    by_cause = not route.causes or fault.finding.cause in route.causes
    return by_cause and (not route.tags or not tags.isdisjoint(route.tags))


def _describe(fault: FindingView) -> Section:
    finding = fault.finding
    lines = [finding.title]
    lines += [f"Where: {at(suspect.file, suspect.line)}" for suspect in finding.suspects[:1]]
    if finding.advice:
        lines.append(f"What to do: {finding.advice}")
    if finding.proposal:
        diff = (
            each
            for file in file_diffs(finding.proposal.diff)
            if not file.is_lock
            for each in file.lines
        )
        lines += capped(
            [text for kind, text in diff if kind in ("removed", "added")], 2, "in the check"
        )
    names = "; ".join(test.test.name for test in fault.tests[:10])
    lines.append(f"{counted(len(fault.tests), 'test')}: {names}")
    return Section(f"{fault.verdict} ({finding.cause})", lines)
