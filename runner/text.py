"""Whether a text contains a phrase. `browser/js/phrases.js` does the same in the page."""

import re
import unicodedata

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff"
"""The scripts that are written without spaces, in which a phrase may start anywhere."""

_DASHES = "-\u2010\u2012\u2013\u2212"
_CURRENCY = "$¢-¥฿\u20a0-\u20c0"
_UNIT = rf"(?:[A-Z]{{0,3}}[{_CURRENCY}] ?|[A-Z]{{3}} )"
_AMOUNT = re.compile(rf"{_UNIT}?\.?\d")
_THOUSANDS = "\u202f"
"""Stands for a space that groups the digits of one number, as in "1 200"."""
_GROUPED = re.compile(r"(?<![0-9A-Za-z.,:/])(?<!\d[ -])\d{1,3}(?: \d{3})+(?! ?\d)")
_QUOTES = str.maketrans("‘’‚‛“”„‟", "''''\"\"\"\"")
_CONTEXT = 12


def tidy(text: str) -> str:
    """The text with plain characters, straight quotes and single spaces."""
    return " ".join(_plain(text).split())


def has_phrase(text: str, phrase: str, *, data: bool = False) -> bool:
    """Whether `text` has `phrase`, and not just as a part of a longer word or number.

    Case, the kind of quotes or dashes, and runs of white space make no difference. A minus sign
    belongs to its number. `data` is for files and a program's output, where a comma or a space
    between digits parts two numbers.
    """
    phrase, text = tidy(phrase), _plain(text)
    if not phrase:
        return False
    if not data:
        text = _GROUPED.sub(lambda number: number[0].replace(" ", _THOUSANDS), text)
    text = re.sub(rf"[^\S{_THOUSANDS}]+", " ", text)
    pattern = re.compile("".join(map(_pattern_for, re.findall("(?i)ss|.", phrase))), re.IGNORECASE)
    start = 0
    while found := pattern.search(text, start):
        before = text[max(found.start() - _CONTEXT, 0) : found.start()]
        after = text[found.end() : found.end() + _CONTEXT]
        marks = "." if data else ".,"
        if _starts_whole(before, found[0], marks) and _ends_whole(found[0], after, marks):
            return True
        start = found.start() + 1
    return False


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_QUOTES)
    unseen = {ord(char): None for char in set(text) if unicodedata.category(char) in ("Cf", "Co")}
    return text.translate(unseen)


def _pattern_for(part: str) -> str:
    if part == " ":
        return r"\s"
    if part.casefold() == "ss":  # in capitals, ß is SS
        return "(?:ß|ss)"
    return f"[{_DASHES}]" if part in _DASHES else re.escape(part)


def _is_letter(char: str) -> bool:
    """Whether it is a letter, digit or accent of a script that puts spaces between words."""
    if not char or re.match(f"[{UNSPACED}]", char):
        return False
    return unicodedata.category(char)[0] in "LNM"


def _starts_whole(before: str, found: str, marks: str) -> bool:
    if _is_letter(found[0]) and _is_letter(before[-1:]):
        return False
    if found[0] in _DASHES and _AMOUNT.match(found, 1):
        return _is_minus(before, found[0])
    if found[0].isdigit():
        if re.search(rf"(?:\d[{marks}']|{_THOUSANDS}|(?:^|[ {_CURRENCY}])\.)$", before):
            return False
        before = re.sub(rf"(?<=[{_DASHES}]){_UNIT}$", "", before)
    elif not _AMOUNT.match(found):
        return True
    return not (before and before[-1] in _DASHES and _is_minus(before[:-1], before[-1]))


def _is_minus(before: str, dash: str) -> bool:
    """Whether a dash that touches a number is its sign, and no part of a range, date or code."""
    if re.search(rf"(?:\d(?:[%°{UNSPACED}]| ?[{_CURRENCY}])?|[{_DASHES}])$", before):
        return False
    return dash == "\u2212" or not _is_letter(before[-1:])


def _ends_whole(found: str, after: str, marks: str) -> bool:
    if _is_letter(found[-1]) and _is_letter(after[:1]):
        return False
    if found[-1].isdigit():
        return not re.match(rf"[{marks}]\d|'\d{{3}}|{_THOUSANDS}", after)
    return not (re.search(rf"\d[{marks}]$", found) and after[:1].isdigit())
