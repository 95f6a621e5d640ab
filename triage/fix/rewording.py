"""Proposes the app's new words in place of a step's old ones, where the diff shows that swap."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import chain

from runner.heal.meaning import changed_meaning
from runner.result import FixEdit
from runner.suite.files import step_paths
from runner.suite.steps import Open, Targeted
from runner.suite.variables import REFERENCE
from runner.suite.yamlfile import Document
from triage.fix.edits import set_value
from triage.fix.site import FailureSite, Located, ProposedEdit
from triage.observed.signals import failing_step, last_action
from triage.policy.wording import WORD, find_swap, only_wording, says, words
from triage.vcs.comparison import Comparison
from triage.vcs.source import SourceHunk

_LITERAL = re.compile(r"""(?=(?<=")([^"<>\n]+)"|(?<=')([^'<>\n]+)'|(?<=[`>])([^`<>]+)[`<])""")
_HOLE = re.compile(r"\{\{.*?\}\}|[$#%]?\{[^{}]*\}|%[sd]")
MAX_SOURCE = 20_000
MAX_HOLES = 3


def literals(source: str) -> list[str]:
    """Some are code that happens to stand between two texts. A caller has to bear that."""
    found = (" ".join("".join(groups).split()) for groups in _LITERAL.findall(source[:MAX_SOURCE]))
    return [text for text in dict.fromkeys(found) if words(_HOLE.sub(" ", text))]


def shows(literal: str, text: str) -> dict[str, str] | None:
    """What fills each hole of `literal`, such as `${name}`, if it can be shown as `text`."""
    holes = _HOLE.findall(literal)
    pattern = "(.+?)".join(map(re.escape, _HOLE.split(literal.rstrip(".!"))))
    match = len(holes) <= MAX_HOLES and re.fullmatch(f"{pattern}[.!]?", text[:200], re.IGNORECASE)
    return dict(zip(holes, match.groups(), strict=True)) if match else None


def filled(literal: str, values: dict[str, str]) -> str:
    return _HOLE.sub(lambda hole: values.get(hole[0], hole[0]), literal)


def has_label(source: str, name: str) -> bool:
    return f">{name}<" in source or any(shows(text, name) is not None for text in literals(source))


def replaced(removed: str, added: str) -> Iterator[tuple[str, str]]:
    """Each text that went, with each that came."""
    old, new = literals(removed), literals(added)
    came = [text for text in new if text not in old][:10]
    yield from ((a, b) for a in old if a not in new for b in came)


MAX_LINES = 2_000
_TROUBLE = {
    *("not", "no", "never", "cannot", "t", "unable", "error", "failed", "failure", "invalid"),
    *("denied", "sorry", "wrong", "nothing", "none", "empty", "unavailable", "missing"),
}
_LEAKED = re.compile(r"undefined|null|NaN|\[object |[{}<>]|\w_\w|[a-z]\.[a-z]+[._A-Z]|%[sd]|Ã|�")


def texts_in_place_of(expected: str, page: str, base_page: str) -> Iterator[str]:
    """Stretches of `page` that may be what `expected` became, the closest fit first."""
    now, before = (_cells(text) for text in (page, base_page))
    known = set(before)
    new = [cell for cell in now if cell not in known]
    for old in (cell for cell in before if says(cell, expected)):
        for cell in sorted(new, key=lambda c: -SequenceMatcher(None, old, c).quick_ratio())[:20]:
            if stretch := _aligned(expected, old, cell):
                yield stretch
    for cell in new:
        yield from (part.rstrip(".!") for part in (cell, *re.split(r"(?<=[.!?])\s", cell)))


def texts_from_the_diff(expected: str, diff: list[SourceHunk]) -> Iterator[str]:
    """For a message that is gone by the time the step gives up, as a toast is."""
    for passage in diff:
        for old, new in replaced(passage.removed, passage.added):
            if (values := shows(old, expected)) is not None:
                yield filled(new, values).rstrip(".!")
            elif says(old, expected):
                yield _aligned(expected, old, new)


def paths_in_place_of(expected: str, actual: str) -> Iterator[str]:
    """`actual`, with the wildcards that `expected` has for the same segments."""
    if "?" not in expected:
        actual = actual.partition("?")[0]
    old, new = re.split(r"(?=[/?&])", expected), re.split(r"(?=[/?&])", actual)
    for index in range(1, min(len(old), len(new)) + 1):
        if "*" in old[-index]:
            new[-index] = old[-index]
    yield "".join(new)


def as_written(new: str, written: str, expanded: str) -> str:
    """`new`, with the variables of `written` put back in place of their values."""
    parts = REFERENCE.split(written)
    pattern = "(.+?)".join(re.escape(literal) for literal in parts[::3])
    if values := re.fullmatch(pattern, expanded, re.DOTALL):
        for name, value in zip(parts[2::3], values.groups(), strict=True):
            new = new.replace(value, f"${{{name}}}", 1)
    return new


def reworded(
    old: str, new: str, diff: list[SourceHunk], comparison: Comparison
) -> SourceHunk | None:
    """The hunk that rewords `old` as `new`, unless it looks more like a change of meaning.

    "Paid" that became "Pending" is a swap too. What gives it away is that the app already had
    that wording, for something else.
    """
    passage = find_swap(old, new, diff)
    if not passage or (_LEAKED.search(_bare(new)) and not _LEAKED.search(_bare(old))):
        return None
    if _TROUBLE & set(words(new)) and not _TROUBLE & set(words(old)):
        return None
    one_word = len(set(words(old)) ^ set(words(new))) == 2
    if one_word and "opposite" in (changed_meaning(old, new) or ""):
        return None
    moved = len(words(old)) > 1 and any(says(p.added, old) and not says(p.added, new) for p in diff)
    literal = _literal(new, passage.added)
    whole = re.compile(rf"""(?:["'`>]|: )\s*{re.escape(literal)}[.!]?\s*(?:["'`<]|$)""")
    known = any(map(whole.search, comparison.base_says(literal))) if literal else False
    if not says(literal, new) and set(words(literal)) <= set(words(old)):
        known = False
    told = says(comparison.story, new) and says(comparison.story, old)
    return passage if told or not (known or moved) else None


def _bare(text: str) -> str:
    return REFERENCE.sub("", text)


def _literal(shown: str, source: str) -> str:
    """The longest stretch of `shown` that stands in `source`, as it is spelt there."""
    match = SequenceMatcher(None, source.lower(), shown.lower(), False).find_longest_match()
    return source[match.a : match.a + match.size].strip()


def _cells(page: str) -> list[str]:
    cells = (" ".join(cell.split()) for cell in re.split(r"[\n\t]", page))
    return [cell for cell in cells if cell][:MAX_LINES]


def _aligned(expected: str, old: str, new: str) -> str:
    """The part of the line `new` that stands where `expected` did in the line `old`."""
    spans = list(WORD.finditer(new))
    before, after, wanted = words(old), [span[0].casefold() for span in spans], words(expected)
    start = next(i for i in range(len(before)) if before[i : i + len(wanted)] == wanted)
    taken: list[int] = []
    for tag, i, i_end, j, j_end in SequenceMatcher(None, before, after, False).get_opcodes():
        low, high = max(i, start), min(i_end, start + len(wanted))
        if tag == "equal":
            taken += range(j + low - i, j + high - i)
        elif low < high or start < i < start + len(wanted):
            taken += range(j, j_end)
    if not taken or len(spans) != len(words(new)):
        return ""
    first, last = spans[taken[0]].start(), spans[taken[-1]].end()
    # To the ends of the words as a reader sees them: "ada" is not a stretch of "ada@example.com".
    lead, trail = re.search(r"[!-~]*$", new[:first]), re.match(r"[!-~]*", new[last:])
    assert lead and trail
    stretch = lead[0] + new[first:last] + trail[0]
    return stretch.rstrip(".,;:!?") if expected[-1:].isalnum() else stretch


_PATH = re.compile(r"(?<![\w<])/[\w/-]+")
_CHECKS = ("text", "url", "title", "value", "dialog_text", "field", "element")
_SAME_KIND = {"text": ("text", "no_text"), "no_text": ("text", "no_text")}


def swaps(site: FailureSite) -> Iterator[ProposedEdit]:
    failed = site.locate(failing_step(site.attempt))
    if not failed:
        return
    key = site.failure.key
    if key in ("text", "url", "title", "value", "dialog_text", "option", "in"):
        yield from _new_wording(site, failed, key)
    elif site.failure.kind == "missing" or key == "state":
        names = (failed.step.verb,) if isinstance(failed.step, Targeted) else ("field", "element")
        for name in failed.step.written().keys() & names:
            yield from _new_name(site, failed, name)


def _new_wording(site: FailureSite, failed: Located, key: str) -> Iterator[ProposedEdit]:
    written = failed.step.written().get(key)
    if not isinstance(written, str):
        return
    expected, actual = site.failure.expected or written, site.failure.actual or ""
    page = failed.record.text or ""
    base_page = (site.base_step and site.base_step.text) or ""
    found: Iterable[str]
    if key == "url":
        found = paths_in_place_of(expected, actual)
    elif key in ("text", "in"):
        found = chain(
            texts_in_place_of(expected, page, base_page), texts_from_the_diff(expected, site.diff)
        )
    else:
        found = actual.splitlines()
    for new in dict.fromkeys(as_written(text, written, expected) for text in found):
        if passage := reworded(written, new, site.diff, site.comparison):
            yield from _swap(failed, key, new, passage, f'rewords "{written}" as "{new}"')


def _new_name(site: FailureSite, failed: Located, key: str) -> Iterator[ProposedEdit]:
    written = failed.step.written()[key]
    locked, old = site.locked(failed), site.name_of(failed, written)
    # A control of the same kind is the likelier heir.
    controls = sorted(site.failure.controls, key=lambda c: bool(locked and c.role != locked.role))
    for name in dict.fromkeys(control.name for control in controls):
        passage = find_swap(old, name, site.diff)
        if passage and not changed_meaning(old, name) and _can_be_judged(site, passage):
            new = written.replace(old, name) if old in written else name
            yield from _swap(failed, key, new, passage, f'renames "{old}" to "{name}"')


def _can_be_judged(site: FailureSite, passage: SourceHunk) -> bool:
    """Where more than a label changed, an absence cannot tell Archive from Delete."""
    steps = [step for script in site.test.scripts for step in script.all_steps()]
    place = site.failure.file, site.failure.line or 0
    later = [s for s in steps if s.place.file != place[0] or s.place.line >= place[1]]
    sees = any(step.checks.keys() - {"no_text"} for step in later)
    return sees or only_wording(passage.removed, passage.added)


def moved_page(site: FailureSite) -> Iterator[ProposedEdit]:
    action = site.locate(last_action(site.attempt))
    if not action or not isinstance(action.step, Open):
        return
    old = action.step.words
    for passage in site.diff:
        if old in _PATH.findall(passage.removed):
            for new in dict.fromkeys(_PATH.findall(passage.added)):
                if not says(passage.removed, new) and reworded(
                    old, new, [passage], site.comparison
                ):
                    yield from _swap(action, "open", new, passage, f"moves {old} to {new}")


def _swap(at: Located, key: str, new: str, passage: SourceHunk, did: str) -> Iterator[ProposedEdit]:
    """Later steps that use the same words get the new ones too: an absence has to stay a check."""
    old = at.step.written()[key]
    document: Document | None = at.script.document
    for path, step in step_paths(at.script.steps, ("steps",)):
        for name in _SAME_KIND.get(key, (key,)):
            later = step.place.line >= at.step.place.line
            if document and later and step.written().get(name) == old:
                document = set_value(document, (*path, name), new)
    if document:
        edit = FixEdit(
            file=at.script.file,
            line=at.script.document.place((*at.path, key)).line,
            what=f"`{key}: {old}` becomes `{key}: {new}`",
            old=old,
            new=new,
            because=f"`{passage}` {did}",
        )
        yield ProposedEdit(document, edit, passage, only_looks=key in _CHECKS)
