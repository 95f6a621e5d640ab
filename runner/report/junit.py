"""The result as JUnit XML."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from runner.report.wording import HOW_TO_ACCEPT, printable, standing
from runner.result import Result, TestResult


def render_junit(result: Result) -> str:
    blocking = [weakening for weakening in result.weakened if weakening.blocks]
    failures = sum(test.blocks for test in result.tests)
    counts = {
        "name": "intently",
        "tests": str(len(result.tests) + len(blocking)),
        "failures": str(failures + len(blocking)),
        "errors": "0",
        "skipped": str(len(result.having("skipped")) + len(result.having("failed")) - failures),
        "time": f"{result.seconds:.3f}",
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts)
    for test in result.tests:
        _case(suite, test)
    for weakening in blocking:
        case = SubElement(suite, "testcase", name="is not weakened", classname=weakening.file)
        failure = SubElement(case, "failure", message=weakening.what)
        failure.text = f"If that is meant, {HOW_TO_ACCEPT}."
    notes = [f"weakened: {w.file} {w.what} ({standing(w)})" for w in result.weakened]
    notes += [f"warning: {warning}" for warning in result.all_warnings]
    if notes:
        SubElement(suite, "system-err").text = "\n".join(notes)
    indent(root)
    return printable(tostring(root, "unicode", xml_declaration=True)) + "\n"


def _case(suite: Element, test: TestResult) -> None:
    case = SubElement(
        suite,
        "testcase",
        name=test.name,
        classname=test.file,
        file=test.file,
        time=f"{test.seconds:.3f}",
    )
    if test.blocks and (failure := test.failure):
        facts = {"expected": failure.expected, "found": failure.actual, "cause": test.cause}
        lines = [f"{failure.file or test.file}:{failure.line or 1}: {failure.message}"]
        lines += [f"{label}: {text}" for label, text in facts.items() if text]
        SubElement(case, "failure", message=failure.message, type=failure.kind).text = "\n".join(
            lines
        )
    elif test.status in ("failed", "skipped"):
        SubElement(case, "skipped", message=test.skip_reason or f"quarantined: {test.quarantine}")
    notes = [
        f"{'healed' if h.verified else 'proposal'}: {h.title}: {h.old} → {h.new}"
        for h in test.heals
    ]
    if test.status == "flaky":
        notes.append("flaky")
    if test.model_judged:
        notes.append("model-judged")
    if notes:
        SubElement(case, "system-out").text = "\n".join(notes)
