"""Recognises renames that turn a control's meaning around.

Where the app makes no request and shows the same message either way, no experiment can tell
"Enable" from "Disable". Word lists are the last guard for that. They only ever refuse a heal.
"""

import re

from runner.heal.fingerprint import words_of
from runner.vocabulary import MEANING_MARKERS, OPPOSITES, REVERSING_PREFIXES


def changed_meaning(old: str, new: str, sends: str = "") -> str | None:
    """Say what a rename changes, or return None if it changes only the wording.

    `sends` are the locked requests. If they already say "delete", the name may gain or lose that
    word, because comparing the requests will catch a real change.
    """
    if not words_of(old) or not words_of(new):
        return None  # an icon says nothing either way
    for what, pattern in MEANING_MARKERS.items():
        was, now, sent = (bool(re.search(pattern, text.lower())) for text in (old, new, sends))
        if was != now and not sent:
            return what
    before, after = set(words_of(old)), set(words_of(new))
    for lost in sorted(before - after):
        if lost[0].isdigit() or lost.startswith("${"):
            return "the number or value that the step names"
        for gained in sorted(after - before):
            prefixed = any(p + lost == gained or p + gained == lost for p in REVERSING_PREFIXES)
            if prefixed or {lost, gained} in OPPOSITES:
                return f'"{lost}" into its opposite'
    return None
