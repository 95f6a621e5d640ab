"""Every word of a human language that intently knows, and the ways to read a target's words.

No list here decides that a test passes. They order candidates, add refusals, and say which role a
step asks for.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

ARTICLES = {"the", "a", "an", "der", "die", "das", "den", "le", "la", "el", "il", "het"}
_GERMAN = {"der", "die", "das", "den"}
QUOTED = re.compile(r"""(.*?)(?:^|(?<=\s)|(?=[「『“]))["'“‘„«「『] ?(.+?) ?["'”’“»」』](.*)""")

_CONTAINERS = ("text", "listitem", "article", "region", "group")
_ROLES = {
    ("button",): "button|btn|schaltfläche|knopf|bouton|botón|botão|按钮|按鈕|ボタン|버튼|кнопка",
    ("link",): "link|lien|enlace|链接|連結|リンク|링크|ссылка",
    ("textbox", "combobox"): (
        "text field|input field|text input|text box|textbox|text area|textarea"
        "|editor|search box|search field|输入框|入力欄"
    ),
    ("textbox", "combobox", "listbox", "checkbox", "slider", "file"): (
        "field|input|box|feld|champ|campo"
    ),
    ("checkbox", "switch"): "checkbox|check box|tick box|toggle|switch|复选框|チェックボックス",
    ("radio",): "radio|radio button|单选框",
    ("combobox", "listbox"): "dropdown|drop-down|drop down|select|combobox|picker|下拉框",
    ("combobox", "listbox", "list", "text"): "list",
    ("tab",): "tab|标签页|タブ",
    ("menuitem", "listitem", "option", "treeitem"): "menu item|item|entry",
    ("option", "radio"): "option",
    ("button", "menuitem", "link", "combobox", "menu", "menubar", "navigation"): "menu",
    ("button", "menuitem", "link", "combobox", "image"): "icon",
    ("file",): "file field|file input",
    ("slider",): "slider",
    ("image",): "image|picture|logo",
    ("heading",): "heading",
    ("row", "listitem"): "row|zeile|ligne|fila",
    ("cell",): "cell",
    ("dialog",): "dialog|modal|drawer|dialogue|diálogo|对话框|弹窗|ダイアログ",
    ("dialog", "menu", "listbox", "tooltip"): "popup|pop-up|popover",
    ("tooltip",): "tooltip",
    ("alert", "status"): "alert|toast|snackbar",
    ("table",): "table|grid|tabelle|tableau|tabla|表格",
    ("form",): "form|formular|formulaire|formulario|表单",
    ("navigation",): "navigation|nav|navbar",
    ("complementary", "navigation"): "sidebar",
    ("banner",): "page header",
    ("banner", "heading", "cell"): "header",
    ("contentinfo",): "footer",
    ("toolbar",): "toolbar",
    _CONTAINERS: "card|node|label|text|column|section|panel|group",
}
ROLE_WORDS = {word: roles for roles, words in _ROLES.items() for word in words.split("|")}
LEADING = {"button", "field", "schaltfläche", "feld", "bouton", "lien", "champ", "botón", "campo"}
"""Role words that may stand first. In "Select all" or "Link account", the word is the name's."""
LEAD_INS = ("go to", "go to the", "goto", "jump to", "navigate to", "switch to", "click to")
"""What a label for screen readers may put before a control's name, as in "Go to next page"."""
ROLE_NAMES = {
    **{role: role for role in ("button", "link", "checkbox", "switch", "tab", "option", "slider")},
    **{role: role for role in ("image", "heading", "row", "cell")},
    "textbox": "field",
    "radio": "radio button",
    "combobox": "dropdown",
    "listbox": "list",
    "menuitem": "menu item",
    "treeitem": "item",
    "file": "file field",
}
"""The word to use for each role when we write a step."""

MEANING_MARKERS = {
    "a negation": (
        r"\b(no|not|none|nobody|nothing|never|without|\w+n't|nicht|kein\w*|ohne|pas|sans|sin|não"
        r"|не)\b|[不别勿无]"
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
"""Words that change what a control does when its name gains or loses one."""
_PAIRS = (
    "enable/disable on/off show/hide open/close start/stop start/pause resume/pause play/pause "
    "in/out in/up up/down next/previous next/back continue/back forward/back first/last "
    "import/export upload/download increase/decrease more/less expand/collapse public/private "
    "allow/block grant/revoke buy/sell undo/redo ascending/descending newest/oldest min/max "
    "minimum/maximum from/to start/end before/after join/leave include/exclude deposit/withdraw "
    "archive/restore test/live draft/publish accept/ignore anmelden/abmelden ein/aus "
    "启/禁 启/停 开/关 上/下 增/减 入/出"
)
OPPOSITES = {frozenset(pair.split("/")) for pair in _PAIRS.split()}
REVERSING_PREFIXES = ("un", "de", "dis", "in", "non", "des", "dé")

SECRET_FIELD = re.compile(r"passw|passphrase|secret|token|api.?key|密码", re.IGNORECASE)
"""Names of fields that take a secret."""
CREDENTIAL = re.compile(r"token|csrf|xsrf|nonce|session|secret|password|key$", re.IGNORECASE)
"""Keys of a request's body whose values stay out of a lock."""
AGAIN = re.compile(r"\b(?:refresh|reload|retry|again|sync|resend)\b", re.IGNORECASE)
"""Names of controls that repeat something, and so could hide that it failed the first time."""
BACKS_OUT = re.compile(r"^(?:no|cancel|back|close|keep|dismiss|stay)\b", re.IGNORECASE)
"""Names of controls that call an action off."""
BAD_NEWS = {
    *("not", "no", "never", "cannot", "t", "unable", "error", "failed", "failure", "invalid"),
    *("denied", "sorry", "wrong", "nothing", "none", "empty", "unavailable", "missing"),
}
"""Words of a message that reports trouble. The "t" is the end of "can't" and "didn't"."""

_MONTHS = (
    "jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|apr(?:il)?|ma[yi]|jun[ei]?|jul[yi]?|aug(?:ust)?"
    "|sep(?:t|tember)?|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?|märz"
)
_DAYS = "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
_UNITS = "(?:second|sec|minute|min|hour|day|week|month|year)s?"
TIME_WORDS = re.compile(
    rf"(?<=\{{n\}})(?:\s*[ap]\.?\s?m\b\.?|\.? (?:{_MONTHS})\b| {_UNITS} ago\b)"
    rf"|(?:\b(?:(?:{_DAYS}|{_MONTHS})\b[.,]? ){{1,2}}|(?:[上下]午|午[前後])\s*)(?=\{{n\}})",
    re.IGNORECASE,
)
"""The words of a date or time, beside the `{n}` that a lock has for its numbers."""


@dataclass(frozen=True)
class Reading:
    """One way to understand a target: a name, and the roles that its role word allows."""

    name: str
    """Empty for "the checkbox"."""
    roles: tuple[str, ...] = ()


@lru_cache(maxsize=4096)
def readings(words: str) -> tuple[Reading, ...]:
    """List the ways to read a target's words, with and without quotes, article and role word.

    The most literal comes first, since "The Times" and "Radio button" may be names.
    """
    words = " ".join(words.split())
    found = [Reading(words)]
    if quoted := QUOTED.fullmatch(words):
        around = f"{quoted[1]} {quoted[3]}".lower().split()
        role = " ".join(word for word in around if word not in ARTICLES)
        if not role or role in ROLE_WORDS:
            found.append(Reading(quoted[2], ROLE_WORDS.get(role, ())))
    first, _, rest = words.partition(" ")
    for text in (words, rest) if rest and first.lower() in ARTICLES else (words,):
        found += [Reading(text), *_without_role(text, german=first.lower() in _GERMAN)]
    return tuple(dict.fromkeys(found))


def _without_role(text: str, *, german: bool) -> Iterator[Reading]:
    """The readings in which one word is a role.

    A capital marks a name, as in "Editor" or "Gift Card", except in German, where nouns have one.
    """
    lower = text.lower()
    for word, roles in ROLE_WORDS.items():
        unspaced = word[0] >= "\u2e80"  # Chinese and Japanese join it to the name
        if lower == word:
            if text == word or german:
                yield Reading("", roles)
        elif lower.endswith(word if unspaced else (f" {word}", f"-{word}")):
            if text.endswith(word) or roles != _CONTAINERS:
                yield Reading(text[: -len(word)].rstrip(" -"), roles)
        elif word in LEADING and lower.startswith(f"{word} "):
            yield Reading(text[len(word) + 1 :], roles)
