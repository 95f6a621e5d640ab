"""Renames that turn a control's meaning around.

Where the app makes no request and shows the same message either way, no experiment can tell
"Enable" from "Disable". These lists are the last guard for that. They only ever refuse a heal.
"""

import re

from runner.heal.fingerprint import words_of

MARKERS = {
    "a negation": (
        r"\b(no|not|never|without|\w+n't|nicht|kein\w*|ohne|pas|sans|sin|não|не)\b|[不别勿无]"
    ),
    "how much it applies to": r"\b(all|every\w*|alle[ns]?|tou[st]|todos?|все)\b|全部|所有|すべて",
    "whether it destroys something": (
        r"\b(delete|remove|discard|erase|destroy|trash|clear|reset|bin|purge|löschen|entfernen"
        r"|supprimer|eliminar|borrar|удалить)\b|删除|移除|清除|重置|清空|削除|zurücksetzen|^[×✖✕]$"
    ),
    "whether it says no": (
        r"\b(cancel|reject|decline|deny|refuse|dismiss|abort|abbrechen|ablehnen|annuler|refuser"
        r"|cancelar|rechazar)\b|取消|拒绝|驳回|キャンセル"
    ),
}
OPPOSITES = (
    "enable/disable on/off show/hide open/close start/stop start/pause resume/pause play/pause "
    "in/out in/up up/down next/previous next/back continue/back forward/back first/last "
    "import/export upload/download increase/decrease more/less expand/collapse public/private "
    "allow/block grant/revoke buy/sell undo/redo ascending/descending newest/oldest min/max "
    "minimum/maximum from/to start/end before/after join/leave include/exclude deposit/withdraw "
    "archive/restore test/live draft/publish accept/ignore anmelden/abmelden ein/aus "
    "启/禁 启/停 开/关 上/下 增/减 入/出"
)
PAIRS = {frozenset(pair.split("/")) for pair in OPPOSITES.split()}
REVERSING = ("un", "de", "dis", "in", "non", "des", "dé")


def changed_meaning(old: str, new: str, sends: str = "") -> str | None:
    """What the rename changes, if it is more than wording.

    `sends` are the locked requests. Where they say "delete", the name need not: the effect tells.
    """
    if not words_of(old) or not words_of(new):
        return None  # an icon says nothing either way
    for what, pattern in MARKERS.items():
        was, now, sent = (bool(re.search(pattern, text.lower())) for text in (old, new, sends))
        if was != now and not sent:
            return what
    before, after = set(words_of(old)), set(words_of(new))
    for lost in sorted(before - after):
        if lost[0].isdigit() or lost.startswith("${"):
            return "the number or value that the step names"
        for gained in sorted(after - before):
            prefixed = any(p + lost == gained or p + gained == lost for p in REVERSING)
            if prefixed or {lost, gained} in PAIRS:
                return f'"{lost}" into its opposite'
    return None
