"""The ways to read a target's words: as they stand, and without quotes, article or role."""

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
    ("row", "listitem"): "row",
    ("cell",): "cell",
    ("dialog",): "dialog|modal",
    ("table",): "table",
    ("form",): "form",
    _CONTAINERS: "card|node|label|text|column|section",
}
ROLE_WORDS = {word: roles for roles, words in _ROLES.items() for word in words.split("|")}
LEADING = {"button", "field", "schaltfläche", "feld", "bouton", "lien", "champ", "botón", "campo"}
"""Role words that may stand first. In "Select all" or "Link account", the word is the name's."""


@dataclass(frozen=True)
class Reading:
    name: str
    """Empty for "the checkbox"."""
    roles: tuple[str, ...] = ()


@lru_cache(maxsize=4096)
def readings(words: str) -> tuple[Reading, ...]:
    """The most literal first, since "The Times" and "Radio button" may be names."""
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
