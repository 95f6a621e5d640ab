"""The words of a fix pull request, for a reviewer with thirty seconds."""

from ghapp.publish import markdown as md
from ghapp.publish.subject import Links, Subject
from runner.report.plain_text import counted
from runner.result import Fix, FixEdit

WARNING = (
    "**This fix changes what a test does or expects.** If the app was not meant to change in this"
    " way, the test has found a bug: do not take the fix."
)


def title(fix: Fix, subject: Subject) -> str:
    """Only our own words, since it may become a commit message, where a keyword closes an issue."""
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
        WARNING if fix.draft else None,
        f"This brings the tests in line with the app in {source}, at {subject.sha[:7]}."
        f" It touches {files}, all in the tests folder.{scope}",
        "### What changed" if fix.edits else None,
        md.some(fix.edits, lambda edit: _edit(edit, subject), 40_000, gap="\n\n"),
        "### What verified it\n\nThese tests were run with the fix, and pass:"
        * bool(fix.verified_tests),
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
