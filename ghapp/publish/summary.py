"""The summary of a check or a job. Each part has a share of GitHub's 65,535 bytes."""

import posixpath
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from ghapp.publish import markdown as md
from ghapp.publish.fix_text import WARNING
from ghapp.publish.offer import Offer
from ghapp.publish.subject import Links, Subject
from runner.report.plain_text import counted, duration, line
from runner.report.view import Fault, faults
from runner.report.wording import standing
from runner.result import Divergence, Heal, Result, Suspect, TestResult, Weakening
from runner.suite.settings import FILE_NAME


def _fault(fault: Fault, subject: Subject, links: Links) -> str:
    finding, first = fault.finding, fault.tests[0]
    facts = [f"**Where:** {_suspect(suspect, subject)}" for suspect in finding.suspects[:1]]
    facts += [f"**What to do:** {md.prose(finding.advice, 600)}"] if finding.advice else []
    facts += [f"**Cause:** `{finding.cause}`, with {finding.confidence} confidence"]
    others = fault.tests[1:]
    return md.paragraphs(
        f"### {md.prose(finding.title, 200)}",
        f"**{fault.verdict}**",
        "\n".join(f"- {fact}" for fact in facts),
        f"{_stop(first, subject)}:" if first.failure else _stop(first, subject),
        md.block(first.failure.message) if first.failure else None,
        f"{counted(len(others), 'other test')} failed in the same way:" if others else None,
        md.bullets(others, lambda test: _stop(test, subject), 1500),
        "**Evidence**",
        md.bullets(finding.reasons, md.prose, 3000),
        md.bullets(finding.suspects[1:4], lambda s: f"Also suspect: {_suspect(s, subject)}", 1500),
        md.bullets(finding.not_run, lambda why: f"Not tried: {md.prose(why)}", 1000),
        _sides(finding.divergence, links) if finding.divergence else None,
        None if _has_pictures(finding.divergence) else _screenshot(first, links),
        f"A model's reading: {md.prose(finding.explanation, 1200)}" if finding.explanation else "",
        "To reproduce it:",
        md.block(_command(first, subject), "sh"),
    )


def _suspect(suspect: Suspect, subject: Subject) -> str:
    place = subject.source(suspect.file, suspect.line)
    return f"{place} ({md.prose(suspect.reason, 200)})" if suspect.reason else place


def _stop(test: TestResult, subject: Subject) -> str:
    failure = test.failure
    place = (failure.file, failure.line) if failure and failure.file else (test.file, None)
    step = f"at step {failure.step}, " if failure and failure.step else "in "
    return f"“{md.prose(test.name, 200)}” fails {step}{subject.source(*place)}"


def _has_pictures(divergence: Divergence | None) -> bool:
    return bool(divergence and divergence.head.screenshot)


def _sides(divergence: Divergence, links: Links) -> str:
    head, base = divergence.head, divergence.base
    lines = [f"- {line(seen)}" for seen in base.observed if seen not in head.observed][:4]
    lines += [f"+ {line(seen)}" for seen in head.observed if seen not in base.observed][:4]
    pictures = [links.picture("Base", base.screenshot), links.picture("Head", head.screenshot)]
    table = "| Base | This change |\n|---|---|\n| {} | {} |"
    return md.paragraphs(
        f"Base (−) and this change (+) first differ at {md.code(divergence.title)}.",
        md.block("\n".join(lines), "diff", 2500) if lines else None,
        table.format(*pictures) if all(pictures) else pictures[1],
    )


def _screenshot(test: TestResult, links: Links) -> str | None:
    taken = (a.screenshot for a in test.attempts if a.failure and a.screenshot)
    return links.picture("The page when the test failed", next(taken, None))


def _command(test: TestResult, subject: Subject) -> str:
    config = ["--config", subject.config] if subject.config != FILE_NAME else []
    path = posixpath.join(".", path) if (path := subject.path(test.file))[0] == "-" else path
    return shlex.join(["intently", "run", *config, path])


T = TypeVar("T")

PATCH_BYTES = 8000
TRIAL = "**Trial mode:** this would have failed the check, but `trial: true` lets it pass."


def summary(
    result: Result,
    subject: Subject,
    links: Links,
    offer: Offer,
    patch: str,
    excused: bool,
    how_to_accept: str,
) -> str:
    def name(test: TestResult) -> str:
        return f"{subject.source(test.file)} “{md.prose(test.name, 200)}”"

    counts = {file: f.reasons[:1] for f in result.findings for file in f.tests}

    def failure(test: TestResult) -> str:
        facts = ([test.failure.message] if test.failure else []) + counts.get(test.file, [])
        why = f": {'; '.join(md.prose(fact, 200) for fact in facts)}" if facts else ""
        return name(test) + (f" (`{test.cause}`)" if test.cause else "") + why

    found = faults(result)
    explained = {id(test) for fault in found for test in fault.tests}
    unexplained = [test for test in result.tests if test.blocks and id(test) not in explained]
    quarantined = [test for test in result.having("failed") if not test.blocks]
    heals = [heal for test in result.tests for heal in test.heals]
    healed = list({(h.file, h.line): h for h in heals if h.verified}.values())
    guessed = list({(h.file, h.line): h for h in heals if not h.verified}.values())
    weakened = sorted(result.weakened, key=lambda weakening: not weakening.blocks)
    return md.paragraphs(
        TRIAL if excused else None,
        _opening(result, how_to_accept),
        _fix_line(result, offer),
        md.some(found, lambda fault: _fault(fault, subject, links), 26_000, "\n\n"),
        _part("Failed", unexplained, failure),
        _patch(result, offer, patch, links),
        _part("Weakened by this change", weakened, lambda w: _weakened(w, subject), 6000),
        _part("Healed", healed, lambda heal: _heal(heal, subject)),
        _part("Guesses that nothing verified", guessed, lambda heal: _heal(heal, subject)),
        _part("Flaky: failed, then passed", result.having("flaky"), failure),
        _part("Quarantined", quarantined, lambda t: f"{name(t)}: {md.prose(t.quarantine or '')}"),
        _part(
            "Skipped",
            result.having("skipped"),
            lambda test: f"{name(test)}: {md.prose(test.skip_reason or '')}",
        ),
        _part("Judged by a model", [test for test in result.tests if test.model_judged], name),
        _part("Warnings", result.all_warnings, md.prose),
        _selection(result, selected=True),
        _selection(result, selected=False),
        _footer(result, links),
    )


def _part(
    heading: str, items: Sequence[T], show: Callable[[T], str], size: int = 2000
) -> str | None:
    return f"### {heading}\n\n{md.bullets(items, show, size)}" if items else None


def _opening(result: Result, how_to_accept: str) -> str | None:
    if blocking := [weakening for weakening in result.weakened if weakening.blocks]:
        what = "a protected test" if any(each.protected for each in blocking) else "a test"
        return f"**This change weakens {what}.** Restore it or, if that is meant, {how_to_accept}."
    if result.conclusion == "failure":
        return None
    if not result.tests and not result.weakened:
        return "**This change affects no test.**" if result.selection else "**There are no tests.**"
    look = (
        result.weakened
        or result.all_warnings
        or any(test.status != "passed" for test in result.tests)
    )
    return "**Nothing here blocks**, but have a look below." if look else "**Every test passed.**"


def _fix_line(result: Result, offer: Offer) -> str | None:
    pull = offer.pull and md.link(f"#{offer.pull.number}", offer.pull.url)
    if offer.state == "open":
        draft = result.fix and result.fix.draft
        care = "It changes what a test does or expects, so read it first." if draft else ""
        return f"**A fix is ready: review and merge {pull}.** {care}".rstrip()
    if offer.state == "patch":
        return f"**A fix is ready, as a patch below.** {md.prose(offer.why)}" + (
            f" See {pull}." if pull else ""
        )
    if offer.state == "later":
        return "The locks will be updated in a pull request of their own, once this is merged."
    return md.prose(offer.why) or None


def _patch(result: Result, offer: Offer, patch: str, links: Links) -> str | None:
    if offer.state != "patch" or not result.fix:
        return None
    shown = md.block(patch, "diff", PATCH_BYTES)
    whole = patch and patch in shown and len(shown.encode()) < PATCH_BYTES + 100
    file = md.link(md.code(result.fix.patch), links.to(result.fix.patch) or links.report)
    return md.paragraphs(
        "### The fix",
        WARNING if result.fix.draft else None,
        f"Download {file}{', or save the text below,' if whole else ''} and run"
        f" {md.code(f'git apply {result.fix.patch}')} at the root of the repository.",
        shown if whole else None,
    )


def _weakened(weakening: Weakening, subject: Subject) -> str:
    notes = {
        "failed": " **Base's version of the test fails on this change.**",
        "passed": " Base's version of the test still passes.",
        None: " Base's version of the test could not be run."
        if weakening.kind == "loosened"
        else "",
    }
    place = subject.source(weakening.file) + (" (protected)" if weakening.protected else "")
    accepted = f" It is {md.prose(standing(weakening))}." if weakening.accepted else ""
    return (
        f"{place} {md.prose(weakening.what.rstrip('.'))}.{notes[weakening.base_status]}{accepted}"
    )


def _heal(heal: Heal, subject: Subject) -> str:
    old = f"{md.code(str(heal.old), 150)} → " if heal.old else ""
    evidence = md.prose("; ".join(heal.evidence), 500)
    place = f"{subject.source(heal.file, heal.line)} {md.code(heal.title, 150)}"
    return f"{place}: {old}{md.code(str(heal.new), 150)}" + (
        f". Evidence: {evidence}" if evidence else ""
    )


def _selection(result: Result, selected: bool) -> str | None:
    by_reason = defaultdict(list)
    for choice in result.selection:
        if choice.selected == selected:
            by_reason[choice.reason].append(choice.file)

    def group(reason: str) -> str:
        files = by_reason[reason]
        more = f" and {len(files) - 3:,} more" if len(files) > 3 else ""
        return f"{', '.join(map(md.code, files[:3]))}{more}: {md.prose(reason)}"

    if not (count := sum(map(len, by_reason.values()))):
        return None
    title = f"Why {counted(count, 'test')} {'ran' if selected else 'did not run'}"
    return md.folded(title, md.bullets(list(by_reason), group))


def _footer(result: Result, links: Links) -> str:
    usage = result.usage
    model = f"{counted(usage.calls, 'model call')}, {counted(usage.tokens, 'token')}"
    parts = [f"Took {duration(result.seconds)}", model if usage.calls else "no model calls"]
    parts += [md.link("full report", links.report)] if links.report else []
    return "---\n\n" + " · ".join(parts)


def could_not_run(why: str) -> str:
    return md.paragraphs(
        "**The tests could not be run, so nothing is known about this commit.**", md.block(why)
    )


def misconfigured(message: str, place: str | None) -> str:
    where = f" in {place}" if place else ""
    return md.paragraphs(
        f"**No test ran, because of a mistake{where}.**",
        md.block(message),
        "`intently lint` finds mistakes in the settings and tests without a browser.",
    )
