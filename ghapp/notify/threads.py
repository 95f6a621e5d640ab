"""What a run means for one channel: a new message, an edit, a reply, or silence. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from ghapp.notify.channel import Link, Message, Posted, Section
from runner.report.plain_text import counted
from runner.report.view import Fault, at, faults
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
    standing: Message
    """How the first message should read now."""
    notice: Message | None
    """What is worth a notification, if anything: a reply where there are threads."""
    findings: dict[str, str]
    """None are left once it has recovered."""


def plan(news: Notification, routes: Sequence[Route], thread: Thread | None) -> ThreadUpdate | None:
    told = dict(_sections(news, routes))
    warnings = [] if isinstance(news.result, NoResult) else news.result.all_warnings
    warned = [Section("Warnings", warnings)] if warnings else []
    commit = news.sha[:7]
    if told:
        title = f"{news.label}: {news.result.headline()}"
        standing = Message(title, [*told.values(), *warned], news.links, news.about)
        known = thread.findings if thread else {}
        fresh = [section for signature, section in told.items() if signature not in known]
        notice = Message(f"{news.label}: a new failure at {commit}", fresh, news.links)
        titles = {signature: section.lines[0] for signature, section in told.items()}
        return ThreadUpdate(standing, notice if fresh else None, titles)
    if not thread or isinstance(news.result, NoResult):
        return None
    state = "passes again" if news.result.conclusion == "success" else "now fails for other reasons"
    title = f"{news.label} {state} at {commit}"
    past = Section("What had failed", list(thread.findings.values()))
    return ThreadUpdate(Message(title, [past, *warned], news.links, news.about), Message(title), {})


def _sections(news: Notification, routes: Sequence[Route]) -> Iterator[tuple[str, Section]]:
    result = news.result
    if isinstance(result, NoResult):  # it may hide any failure, so no route's filter applies
        yield "could not run", Section("Nothing is known about this commit", [result.why])
        return
    found = faults(result)
    for fault in found:
        if any(_wants(route, fault) for route in routes):
            yield fault.finding.signature, _describe(fault)
    if all(route.causes or route.tags for route in routes):
        return
    explained = {test.file for fault in found for test in fault.tests}
    if failed := [test for test in result.tests if test.blocks and test.file not in explained]:
        lines = [f"{t.name}: {t.failure.message}" if t.failure else t.name for t in failed]
        yield "unexplained", Section("Failed, with no cause found", lines)
    if blocking := [weakening for weakening in result.weakened if weakening.blocks]:
        lines = [f"{weakening.file}: {weakening.what}" for weakening in blocking]
        lines.insert(1, f"If that is meant, {news.how_to_accept}.")
        yield "weakened", Section("A test is weakened", lines)


def _wants(route: Route, fault: Fault) -> bool:
    tags = {tag for test in fault.tests for tag in test.tags}
    by_cause = not route.causes or fault.finding.cause in route.causes
    return by_cause and (not route.tags or not tags.isdisjoint(route.tags))


def _describe(fault: Fault) -> Section:
    finding = fault.finding
    lines = [finding.title]
    lines += [f"Where: {at(suspect.file, suspect.line)}" for suspect in finding.suspects[:1]]
    lines += [f"What to do: {finding.advice}"] if finding.advice else []
    names = "; ".join(test.name for test in fault.tests[:10])
    lines.append(f"{counted(len(fault.tests), 'test')}: {names}")
    return Section(f"{fault.verdict} ({finding.cause})", lines)
