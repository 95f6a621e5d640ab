"""The title and description of a fix pull request."""

from ghapp.publish import markdown as md
from ghapp.publish.subject import Links, Subject
from runner.report.plain_text import counted
from runner.report.view import DRAFT, DRAFT_ADVICE
from runner.result import Fix, FixEdit


def title(fix: Fix, subject: Subject) -> str:
    """Return the title of a fix pull request.

    The title has only our own words: as a commit message, others' could close an issue.
    """
    what = "steps" if fix.draft else "targets"
    if all(file.path.endswith(".lock.json") for file in fix.files) and not fix.draft:
        what = "locks"
    return f"Update intent test {what}" + (f" for #{subject.pull.number}" if subject.pull else "")


def body(fix: Fix, subject: Subject, links: Links) -> str:
    source = f"#{subject.pull.number}" if subject.pull else md.code(subject.branch)
    files = counted(len(fix.files), "file")
    scope = "" if fix.draft else " No step or expectation changes."
    report = md.link("The report", links.report) + " has the pictures. " if links.report else ""
    return md.paragraphs(
        f"**{DRAFT}** {DRAFT_ADVICE}" if fix.draft else None,
        f"This brings the tests in line with the app in {source}, at {subject.sha[:7]}."
        f" It touches {files}, all in the tests folder.{scope}",
        "### What changed" if fix.edits else None,
        md.some(fix.edits, lambda edit: _edit(edit, subject), 40_000, gap="\n\n"),
        "### What verified it" if fix.verified_tests else None,
        "These tests were run with the fix, and pass:" if fix.verified_tests else None,
        md.bullets(fix.verified_tests, lambda file: md.code(subject.path(file)), 8000),
        "---",
        f"{report}intently never merges this. Close it to decline this fix."
        " Commit to its branch, and intently leaves it to you.",
    )


def _edit(edit: FixEdit, subject: Subject) -> str:
    lines = [f"- {line}" for line in edit.old.splitlines()]
    lines += [f"+ {line}" for line in edit.new.splitlines()]
    return md.paragraphs(
        f"{subject.source(edit.file, edit.line)}: {md.prose(edit.what)}",
        md.block("\n".join(lines), "diff") if lines else None,
        f"Why: {md.prose(edit.because)}" if edit.because else None,
    )
