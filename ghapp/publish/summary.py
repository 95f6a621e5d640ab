"""The summary of a check or a job, in Markdown. Each part has a share of GitHub's 65,535 bytes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import indent
from typing import TypeVar

from ghapp.publish import markdown as md
from ghapp.publish.offer import Offer
from ghapp.publish.subject import Links, Subject
from runner.report.commands import Commands
from runner.report.plain_text import counted, duration, line
from runner.report.view import (
    DRAFT,
    DRAFT_ADVICE,
    TRIAL,
    FindingView,
    TestView,
    View,
    changed_lines,
    difference_line,
    only_seen_by,
    proposal_note,
    remedy_line,
    standing,
)
from runner.result import (
    Difference,
    Divergence,
    Heal,
    Proposal,
    Result,
    Suspect,
    Weakening,
    WeakStep,
)

T = TypeVar("T")

PATCH_BYTES = 8000


def summary(
    result: Result,
    subject: Subject,
    links: Links,
    offer: Offer,
    patch: str,
    excused: bool,
    how_to_accept: str,
) -> str:
    """The summary of a result. `excused` says that trial mode lets a failure pass."""
    view = View(result)
    write = _Writer(view, subject, links, Commands.in_checkout(subject.config))
    opening = view.opening(how_to_accept)
    return md.paragraphs(
        f"**Trial mode:** {TRIAL}" if excused else None,
        f"**{opening[0]}** {opening[1]}".rstrip() if opening else None,
        write.offer(offer),
        md.some(view.faults, write.fault, 22_000, "\n\n"),
        _section("Failed", view.unexplained, write.failure),
        write.patch(patch) if offer.state == "patch" else None,
        _section("Weakened by this change", view.weakenings, write.weakening, 6000),
        write.differences(),
        view.untested_line if result.untested else None,
        _section("Steps that can break unnoticed", result.weak, write.weak_step, 3000),
        _section("Healed", view.heals(verified=True), write.heal),
        _section("Guesses that nothing verified", view.heals(verified=False), write.heal),
        _section("Flaky: failed, then passed", view.having("flaky"), write.failure),
        _section("Quarantined", view.having("quarantined"), write.excuse),
        _section("Skipped", view.having("skipped"), write.excuse),
        _section("Judged by a model", [t for t in view.tests if t.test.model_judged], write.name),
        _section("Warnings", result.all_warnings, md.prose),
        _selection(view.selection(selected=True), "ran"),
        _selection(view.selection(selected=False), "did not run"),
        write.footer(),
    )


def offer_note(offer: Offer) -> str:
    """Say why a fix is not in a pull request, if there is a reason."""
    if offer.state == "later":
        return "The locks will be updated in a pull request of their own, once this is merged."
    return offer.why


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


@dataclass(frozen=True)
class _Writer:
    """Writes the parts of a summary, with links to the commit's lines and to the evidence."""

    view: View
    subject: Subject
    links: Links
    commands: Commands

    def offer(self, offer: Offer) -> str | None:
        fix, pull = self.view.result.fix, ""
        if offer.pull:
            pull = md.link(f"#{offer.pull.number}", offer.pull.url)
        if offer.state == "open":
            care = " It changes what a test does or expects, so read it first."
            return (
                f"**A fix is ready: review and merge {pull}.**{care if fix and fix.draft else ''}"
            )
        if offer.state == "patch":
            see = f" See {pull}." if pull else ""
            return f"**A fix is ready, as a patch below.** {md.prose(offer.why)}{see}"
        return md.prose(offer_note(offer)) or None

    def fault(self, fault: FindingView) -> str:
        finding, (first, *others) = fault.finding, fault.tests
        facts = [f"- **Where:** {self._suspect(suspect)}" for suspect in finding.suspects[:1]]
        if finding.advice:
            facts.append(f"- **What to do:** {md.prose(finding.advice, 600)}")
        facts.append(f"- **Cause:** `{finding.cause}`, with {finding.confidence} confidence")
        explanation = md.prose(finding.explanation or "", 1200)
        return md.paragraphs(
            f"### {md.prose(finding.title, 200)}",
            f"**{fault.verdict}**",
            "\n".join(facts),
            self._proposal(finding.proposal) if finding.proposal else None,
            f"{self._where(first)}:" if first.failure else self._where(first),
            md.block(first.failure.message) if first.failure else None,
            f"{counted(len(others), 'other test')} failed in the same way:" if others else None,
            md.bullets(others, self._where, 1500),
            "**Evidence**",
            md.bullets(finding.reasons, md.prose, 3000),
            md.bullets(finding.suspects[1:4], lambda s: f"Also suspect: {self._suspect(s)}", 1500),
            md.bullets(finding.not_run, lambda why: f"Not tried: {md.prose(why)}", 1000),
            self._sides(finding.divergence) if finding.divergence else None,
            self._screenshot(fault),
            f"A model's reading: {explanation}" if explanation else None,
            "To reproduce it:",
            md.block(self.commands.again(self.view.result, first.test), "sh"),
        )

    def patch(self, patch: str) -> str | None:
        if not (fix := self.view.result.fix):
            return None
        shown = md.block(patch, "diff", PATCH_BYTES)
        whole = patch and patch in shown and len(shown.encode()) < PATCH_BYTES + 100
        return md.paragraphs(
            "### The fix",
            f"**{DRAFT}** {DRAFT_ADVICE}" if fix.draft else None,
            self._how_to_apply(fix.patch, ", or save the text below," if whole else ""),
            shown if whole else None,
        )

    def differences(self) -> str | None:
        if not (differences := self.view.result.differences):
            return None
        report = self.links.report
        if report and "#" not in report:  # the Action's link leads to an artifact, not to a page
            report += "#differences"
        return md.paragraphs(
            "### Differences from base",
            f"{self.view.differences_line} {md.link('The report', report)} has the pictures.",
            md.bullets(differences, self._difference, 2500),
        )

    def weak_step(self, step: WeakStep) -> str:
        text = f"{self.subject.source(step.file, step.line)} {md.prose(step.what)}"
        if step.proposal:
            text += "\n\n" + indent(
                f"{md.prose(remedy_line(step))}\n\n{md.block(step.proposal, 'yaml')}", "  "
            )
        return text

    def name(self, test: TestView) -> str:
        return f"{self.subject.source(test.test.file)} “{md.prose(test.test.name, 200)}”"

    def failure(self, test: TestView) -> str:
        facts = [test.failure.message] if test.failure else []
        facts += [r for f in self.view.findings if test in f.tests for r in f.finding.reasons[:1]]
        cause = f" (`{test.test.cause}`)" if test.test.cause else ""
        why = f": {'; '.join(md.prose(fact, 200) for fact in facts)}" if facts else ""
        return self.name(test) + cause + why

    def excuse(self, test: TestView) -> str:
        return f"{self.name(test)}: {md.prose(test.test.skip_reason or test.test.quarantine or '')}"

    def weakening(self, weakening: Weakening) -> str:
        what, notes = md.prose(weakening.what.rstrip(".")), md.prose(standing(weakening))
        return f"{self.subject.source(weakening.file)} {what} ({notes})"

    def heal(self, heal: Heal) -> str:
        place = f"{self.subject.source(heal.file, heal.line)} {md.code(heal.title, 150)}"
        old = f"{md.code(str(heal.old), 150)} → " if heal.old else ""
        evidence = f". Evidence: {md.prose('; '.join(heal.evidence), 500)}" if heal.evidence else ""
        return f"{place}: {old}{md.code(str(heal.new), 150)}{evidence}"

    def footer(self) -> str:
        parts = [f"Took {duration(self.view.result.seconds)}", self.view.model_use]
        if self.links.report:
            parts.append(md.link("full report", self.links.report))
        return "---\n\n" + " · ".join(parts)

    def _proposal(self, proposal: Proposal) -> str:
        shown = md.block(proposal.diff, "diff", 3000)
        return md.paragraphs(
            shown, f"{proposal_note(proposal)} {self._how_to_apply(proposal.patch)}"
        )

    def _difference(self, difference: Difference) -> str:
        before, after = (md.code(x[0], 120) if x else "nothing" for x in changed_lines(difference))
        change = f": {before} → {after}" if difference.changes else ""
        others = len(difference.also_in)
        also = f" (also in {counted(others, 'other test')})" if others else ""
        place = self.subject.source(difference.file, difference.line)
        return f"{place} {md.prose(difference_line(difference))}{change}{also}"

    def _suspect(self, suspect: Suspect) -> str:
        place = self.subject.source(suspect.file, suspect.line)
        return f"{place} ({md.prose(suspect.reason, 200)})" if suspect.reason else place

    def _where(self, test: TestView) -> str:
        step = f"at step {test.failure.step}, " if test.failure and test.failure.step else "in "
        return f"“{md.prose(test.test.name, 200)}” fails {step}{self.subject.source(*test.place)}"

    def _sides(self, divergence: Divergence) -> str:
        head, base, picture = divergence.head, divergence.base, self.links.picture
        lines = [f"- {line(seen)}" for seen in only_seen_by(base, head)[:4]]
        lines += [f"+ {line(seen)}" for seen in only_seen_by(head, base)[:4]]
        pictures = [picture("Base", base.screenshot), picture("Head", head.screenshot)]
        differ = base.screenshot != head.screenshot
        table = "| Base | This change |\n|---|---|\n| {} | {} |"
        return md.paragraphs(
            f"Base (−) and this change (+) first differ at {md.code(divergence.title)}.",
            md.block("\n".join(lines), "diff", 2500) if lines else None,
            table.format(*pictures) if differ and all(pictures) else pictures[1],
        )

    def _screenshot(self, fault: FindingView) -> str | None:
        """The page at the failure, unless it is already shown beside base."""
        divergence, attempt = fault.finding.divergence, fault.tests[0].attempt
        if not attempt or (divergence and divergence.head.screenshot):
            return None
        return self.links.picture("The page when the test failed", attempt.screenshot)

    def _how_to_apply(self, patch: str, alternative: str = "") -> str:
        file = md.link(
            md.code(self.commands.file(patch)), self.links.to(patch) or self.links.report
        )
        command = md.code(self.commands.apply(patch))
        return f"Download {file}{alternative} and run {command} at the root of the repository."


def _section(
    heading: str, items: Sequence[T], show: Callable[[T], str], size: int = 2000
) -> str | None:
    return f"### {heading}\n\n{md.bullets(items, show, size)}" if items else None


def _selection(by_reason: dict[str, list[str]], verb: str) -> str | None:
    def group(reason: str) -> str:
        files = by_reason[reason]
        more = f" and {len(files) - 3:,} more" if len(files) > 3 else ""
        return f"{', '.join(map(md.code, files[:3]))}{more}: {md.prose(reason)}"

    if not by_reason:
        return None
    title = f"Why {counted(sum(map(len, by_reason.values())), 'test')} {verb}"
    return md.folded(title, md.bullets(list(by_reason), group))
