"""Publishes a result to GitHub and chat, in the same way for the service and the Action."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ghapp.github import Repository
from ghapp.notify import Chat, Delivery, Link, NoResult, Notification, Threads, send_news
from ghapp.publish.annotations import Annotation, annotations
from ghapp.publish.check import ACCEPT, HOW_TO_ACCEPT, RERUN, RUN_ALL, Check
from ghapp.publish.fix_pull import offer_fix
from ghapp.publish.offer import Offer
from ghapp.publish.subject import Links, Subject
from ghapp.publish.summary import summary
from runner.errors import UserError
from runner.result import Result, conclude
from runner.suite.settings import NotifySettings, Settings
from triage.change import read_settings
from triage.vcs.git import Repo

MOST_VERSIONS = 20


def last_valid_routes(git: Path, commits: Iterable[str | None], config: str) -> NotifySettings:
    """The `notify` of the newest valid settings at or before the first of `commits` to have any.

    They must be commits of the base branch. Those that were not fetched are passed over.
    """
    for commit in filter(None, commits):
        versions: list[str] = []
        with suppress(UserError, OSError):
            log = ("rev-list", "--first-parent", f"--max-count={MOST_VERSIONS}", commit)
            versions = Repo(git).line(*log, "--", config).split()
        for version in versions:
            with suppress(UserError):
                if settings := read_settings(git, version, config):
                    return settings.notify
    return NotifySettings()


@dataclass(frozen=True)
class Destinations:
    remote: Repository | None
    """None: no fix pull request is touched."""
    git: Path
    """A repository that has the commits, for the guard."""
    out: Path
    """The output folder, for the patch."""
    check: Check | None = None
    chat: Chat | None = None
    threads: Threads = field(default_factory=Threads)
    """What the last run with this `Subject.key` handed back."""
    links: Links = field(default_factory=Links)
    how_to_accept: str = HOW_TO_ACCEPT
    """The end of a sentence, in Markdown, for a weakening that blocks."""


@dataclass(frozen=True)
class Published:
    conclusion: Literal["success", "failure", "neutral"]
    """Neutral is a failure in trial mode."""
    title: str
    summary: str
    annotations: list[Annotation]
    fix: Offer
    threads: Threads
    deliveries: list[Delivery]


async def publish(
    result: Result, subject: Subject, settings: Settings, destinations: Destinations
) -> Published:
    """Offer the fix, complete the check and tell chat. `settings` are the base branch's.

    It can be repeated, and raises only if the check itself cannot be written.
    The fix comes first so that the check can link to it, and chat last so that it delays nothing.
    """
    offer = await offer_fix(
        result, subject, destinations.remote, destinations.git, destinations.links
    )
    conclusion = conclude(result.tests, result.weakened, trial=settings.trial)
    title = ("Trial: " if conclusion == "neutral" else "") + result.headline()
    patch = _patch(result, destinations.out)
    text = summary(
        result,
        subject,
        destinations.links,
        offer,
        patch,
        conclusion == "neutral",
        destinations.how_to_accept,
    )
    notes = annotations(result, subject, "warning" if settings.trial else "failure")
    if destinations.check:
        await destinations.check.complete(conclusion, title, text, notes, _buttons(result))
    threads, deliveries = destinations.threads, list[Delivery]()
    if destinations.chat and _should_notify(subject, threads):
        notification = _notification(result, subject, destinations, offer)
        threads, deliveries = await send_news(
            destinations.chat, settings.notify, notification, threads
        )
    return Published(conclusion, title, text, notes, offer, threads, deliveries)


async def tell_of_no_result(
    why: str, subject: Subject, notify: NotifySettings, destinations: Destinations
) -> tuple[Threads, list[Delivery]]:
    """Tell chat that a check could not run. It can be repeated."""
    if not (destinations.chat and _should_notify(subject, destinations.threads)):
        return destinations.threads, []
    notification = _notification(NoResult(why), subject, destinations, Offer())
    return await send_news(destinations.chat, notify, notification, destinations.threads)


def _patch(result: Result, out: Path) -> str:
    """Read the patch. Bytes that are not UTF-8 stay unprintable, so the summary only links it."""
    if not result.fix or not (path := out / result.fix.patch).is_file():
        return ""
    return path.read_bytes().decode(errors="surrogateescape")


def _buttons(result: Result) -> list[str]:
    wanted = {
        ACCEPT: any(weakening.blocks for weakening in result.weakened),
        RERUN: any(test.blocks for test in result.tests),
        RUN_ALL: any(not choice.selected for choice in result.selection),
    }
    return [button for button in wanted if wanted[button]]


def _should_notify(subject: Subject, threads: Threads) -> bool:
    """Whether chat is told. A draft is expected to fail, and our own branches' faults are known."""
    is_draft = bool(subject.pull and subject.pull.draft)
    return bool(threads.channels) or not (is_draft or subject.is_ours)


def _notification(
    result: Result | NoResult, subject: Subject, destinations: Destinations, offer: Offer
) -> Notification:
    pull, commit = subject.pull, subject.sha[:7]
    places = {
        "Pull request": pull and pull.url,
        f"Commit {commit}": f"{subject.url}/commit/{subject.sha}",
        "Check": destinations.check and destinations.check.url,
        "Report": destinations.links.report,
        "Review the fix": offer.pull.url if offer.pull and offer.state == "open" else None,
    }
    return Notification(
        result,
        topic="default-branch" if subject.default else "pulls",
        label=subject.label,
        sha=subject.sha,
        run=subject.run,
        about=f"{pull.title}, by {pull.author}" if pull else "",
        links=[Link(label, url) for label, url in places.items() if url],
        how_to_accept=destinations.how_to_accept.replace("**", ""),
    )
