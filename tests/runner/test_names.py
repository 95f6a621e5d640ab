"""Our roles and names, compared with Playwright's on the markup of the whole suite."""

import ast
import json
import re
from collections import Counter
from pathlib import Path

from runner.browser.isolated_world import SOURCE

ROOT = Path(__file__).parents[2]
OURS = f"""() => {{ {SOURCE}
  const view = new View();
  return [...view.boxes.keys()].flatMap((el) => {{
    const {{ own, loose }} = namesOf(el, view);
    const options = el.localName === "select" ? [...el.options] : [];
    const names = [...own, ...loose, CONTROLS.has(roleOf(el)) ? spokenNameOf(el) : ""];
    // A button that opens a list is a drop-down to us, and still answers to "button".
    const roles = new Set([roleOf(el), ...(hasRole(el, ["button"], new Set()) ? ["button"] : [])]);
    const itself = Array.from(roles, (role) => [role, names]);
    return [...itself, ...options.map((one) => ["option", [one.label]])];
  }});
}}"""
ALIKE = {
    # One verb serves each of these groups, so a step need not tell them apart.
    **dict.fromkeys(["textbox", "searchbox", "spinbutton", "combobox", "listbox"], "field"),
    **dict.fromkeys(["checkbox", "menuitemcheckbox"], "checkbox"),
    **dict.fromkeys(["radio", "menuitemradio"], "radio"),
    **dict.fromkeys(["button", "file"], "button"),
    **dict.fromkeys(["img", "image"], "image"),
    **{r: r for r in ("link", "tab", "menuitem", "option", "treeitem", "switch", "slider")},
    "heading": "heading",
}
LINE = re.compile(r"""^ *- '?(\w+)(?: ("(?:[^"\\]|\\.)*"))?""", re.MULTILINE)

HARD_CASES = """
    <button aria-label=" ">Blank label</button>
    <button aria-labelledby=h1>x</button><p id=h1 hidden>Hidden <b hidden>label</b></p>
    <button id=self aria-labelledby="self file" aria-label=Delete></button><b id=file>a.pdf</b>
    <a href=#><img alt=Home></a><a href=#><span title=Tip></span></a>
    <a href=#>Read <i aria-labelledby=file></i></a>
    <input type=image alt=Go><input type=image title=Run><input type=reset>
    <input title=Title><input placeholder=Hint title=Proper>
    <label for=two>First</label><label for=two>Second</label><input id=two>
    <div role="unknown BUTTON">Fallback</div><button role=none>Still one</button>
    <style>.new::before {content: "New "}</style><button class=new>file</button>
    <svg role=img><title>Chart</title></svg>"""


def key(role, name):
    """Case, spacing and symbols make no difference to a step."""
    return ALIKE[role], "".join(filter(str.isalnum, name.casefold()))


async def differences(page):
    """Playwright's roles and names that would not find their element."""
    ours = Counter()
    for role, names in await page.evaluate(OURS):
        ours.update({key(role, name) for name in names if role in ALIKE})
    lines = LINE.findall(await page.locator("body").aria_snapshot())
    named = [(role, json.loads(name.replace("''", "'"))) for role, name in lines if name]
    theirs = Counter(key(*each) for each in named if each[0] in ALIKE)
    del theirs[key("button", "Choose File")]  # the browser's own words, in its own language
    return sorted(each for each in theirs - ours if each[1])


def markup_of_the_suite():
    """Each HTML file, and each string with a tag in it, of the tests and the examples."""
    files = [path for folder in ("tests", "examples") for path in (ROOT / folder).rglob("*.*")]
    found = [path.read_text() for path in files if path.suffix == ".html"]
    for path in (path for path in files if path.suffix == ".py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        joined = [node for node in nodes if isinstance(node, ast.JoinedStr)]
        parts = {part for node in joined for part in node.values}
        found += [
            "".join(part.value if isinstance(part, ast.Constant) else "x" for part in node.values)
            for node in joined
        ]
        found += [n.value for n in nodes if isinstance(n, ast.Constant) and n not in parts]
    tag = re.compile(r"<(a|button|input|select|textarea|h\d|img)\b|role=")
    markup = {text for text in found if isinstance(text, str) and tag.search(text)}
    whole = (text for text in markup if text.count("<select") == text.count("</select>"))
    # A field's `name` can hide a property of its form from Playwright's own script.
    return sorted(text.replace(" name=", " data-name=") for text in filter(has_unique_ids, whole))


def has_unique_ids(html):
    """Of a repeated id we take the nearest element on purpose, where a browser takes the first."""
    ids = re.findall(r"""\bid=["']?([\w-]+)""", html)
    return len(ids) == len(set(ids))


def test_each_control_answers_to_the_role_and_name_that_playwright_gives_it(browsers):
    fragments = markup_of_the_suite()

    async def compare():
        page = await (await browsers[0].get()).new_page()
        await page.set_content("""<meta http-equiv=content-security-policy
            content="default-src 'none'; style-src 'unsafe-inline'">""")
        # A shadow root each keeps their ids and styles apart.
        await page.evaluate(
            """(all) => all.forEach((html) => document.body.appendChild(
                document.createElement("div")).attachShadow({mode: "open"}).setHTMLUnsafe(html))""",
            [text.encode(errors="replace").decode() for text in fragments],
        )
        found = await differences(page)
        await page.close()
        return found

    assert len(fragments) > 200
    unmatched = browsers[1](compare())
    assert not unmatched, str(unmatched)
