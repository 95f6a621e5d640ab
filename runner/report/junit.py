"""The result as JUnit XML."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from runner.report.commands import Commands
from runner.report.plain_text import printable
from runner.report.view import HOW_TO_ACCEPT, FindingView, TestView, View, at, heal_state, standing
from runner.result import Result


def render_junit(result: Result, commands: Commands) -> str:
    view = View(result)
    blocking = [weakening for weakening in view.weakenings if weakening.blocks]
    counts = {
        "name": "intently",
        "tests": str(len(view.tests) + len(blocking)),
        "failures": str(view.counts["failed"] + len(blocking)),
        "errors": "0",
        "skipped": str(view.counts["skipped"] + view.counts["quarantined"]),
        "time": f"{result.seconds:.3f}",
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts)
    verdicts = {
        id(test.test): _verdict(each, commands) for each in view.faults for test in each.tests
    }
    for test in result.tests:
        _add_case(suite, TestView(test), verdicts.get(id(test)))
    for weakening in blocking:
        case = SubElement(suite, "testcase", name="is not weakened", classname=weakening.file)
        failure = SubElement(case, "failure", message=weakening.what)
        failure.text = f"If that is meant, {HOW_TO_ACCEPT}."
    notes = [f"weakened: {w.file} {w.what} ({standing(w)})" for w in view.weakenings]
    notes += [f"warning: {warning}" for warning in result.all_warnings]
    notes += [f"{label}: {entry}" for label, entries in view.gaps.items() for entry in entries]
    if notes:
        SubElement(suite, "system-err").text = "\n".join(notes)
    indent(root)
    return printable(tostring(root, "unicode", xml_declaration=True)) + "\n"


def _verdict(fault: FindingView, commands: Commands) -> str:
    if proposal := fault.finding.proposal:
        return "\n".join([fault.verdict, proposal.diff, commands.apply(proposal.patch)])
    return f"{fault.verdict}\n{commands.apply()}" if fault.fixed else fault.verdict


def _add_case(suite: Element, shown: TestView, verdict: str | None) -> None:
    test = shown.test
    names = {"name": test.name, "classname": test.file, "file": test.file}
    case = SubElement(suite, "testcase", names, time=f"{test.seconds:.3f}")
    if shown.state == "failed" and (failure := shown.failure):
        lines = [f"{at(*shown.place)}: {failure.message}"]
        lines += [f"{label}: {text}" for label, text in shown.facts if text]
        if test.cause:
            lines.append(f"cause: {test.cause}")
        if verdict:
            lines.append(verdict)
        element = SubElement(case, "failure", message=failure.message, type=failure.kind)
        element.text = "\n".join(lines)
    elif shown.state in ("quarantined", "skipped"):
        SubElement(case, "skipped", message=test.skip_reason or f"quarantined: {test.quarantine}")
    notes = [f"{heal_state(h)}: {h.title}: {h.old or 'not locked'} → {h.new}" for h in test.heals]
    if shown.state == "flaky":
        notes.append("flaky")
    if test.model_judged:
        notes.append("model-judged")
    if notes:
        SubElement(case, "system-out").text = "\n".join(notes)
