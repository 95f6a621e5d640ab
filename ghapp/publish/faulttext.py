"""One finding in a check's summary: whose fault, where and what to do, and then the evidence."""

import posixpath
import shlex

from ghapp.publish.subject import Links, Subject
from ghapp.wording import markdown as md
from ghapp.wording.findings import Fault
from ghapp.wording.text import counted, line
from runner.result import Divergence, Suspect, TestResult
from runner.suite.settings import FILE_NAME


def describe(fault: Fault, subject: Subject, links: Links) -> str:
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
