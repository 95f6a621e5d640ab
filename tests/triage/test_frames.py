import asyncio
import base64
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.diagnose.frames import Frame, Locator, parse_frames
from triage.diagnose.search import narrow
from triage.vcs.checkout import open_checkouts
from triage.vcs.git import Repo

MAP = json.dumps({"version": 3, "sources": ["../../src/cart.ts"], "mappings": "AAAA,UAwCA"})
INLINE = "data:application/json;base64," + base64.b64encode(MAP.encode()).decode()


@pytest.mark.parametrize(
    ("text", "file", "line"),
    [
        ('File "/app/a.py", line 3, in f\n  File "/app/shop/cart.py", line 41', "cart.py", 41),
        ("    at total (file:///app/shop/cart.js:41:7)", "cart.js", 41),
        ("    at async /app/shop/cart.mjs:41:7", "cart.mjs", 41),
        ("total@http://localhost:5173/src/cart.ts?t=17:41:7", "cart.ts", 41),
        ("app/models/cart.rb:41:in `total'", "cart.rb", 41),
        ("\t/app/shop/cart.go:41 +0x1d", "cart.go", 41),
        ("\tat com.shop.Cart.total(Cart.java:41)", "Cart.java", 41),
        ("PHP Fatal error: oops in /app/Cart.php on line 41", "Cart.php", 41),
        ("   at Shop.Cart.Total() in /app/Cart.cs:line 41", "Cart.cs", 41),
        ("src/cart.ts(41,7): error TS2322", "cart.ts", 41),
        ("at f (/app/node_modules/x/i.js:1:1)\nat g (/app/cart.js:41:1)", "cart.js", 41),
    ],
)
def test_the_innermost_frame_of_each_runtime(text, file, line):
    frame = parse_frames(text)[0]
    assert (frame.file.rpartition("/")[2], frame.line) == (file, line)


@pytest.mark.parametrize("address", ["app.js.map", "/assets/app.js.map", INLINE])
def test_a_frame_in_a_bundle_leads_to_its_source(kiosk, address):
    kiosk.write({".gitignore": "dist/", "src/cart.ts": "", "web/js/page.js": ""})
    kiosk.write({"dist/assets/app.js": f"x\n//# sourceMappingURL={address}"})
    kiosk.write({"dist/assets/app.js.map": "" if address == INLINE else MAP})
    stack = """TypeError: no
        at t (http://localhost:1/assets/app.js:1:15)
        at http://localhost:1/js/page.js:7:1
        at http://localhost:1/js/unknown.js:7:1"""
    with open_checkouts(Repo.open(kiosk.path), "intently.yaml", kiosk.out, local=True) as made:
        frames = Locator(made.at(None)).frames(stack)
    assert frames == [Frame("src/cart.ts", 41), Frame("web/js/page.js", 7)]


@given(st.text(st.sampled_from('a./:()"1 \n@?['), max_size=60), st.integers(1, 9999))
def test_a_frame_is_found_whatever_else_the_log_holds(noise, line):
    log = f"{noise}\n    at pay (/app/cart.js:{line}:7)\n{noise}"
    assert Frame("/app/cart.js", line, 7) in parse_frames(log)


@given(st.integers(1, 60), st.sets(st.integers(0, 59), min_size=1, max_size=3))
def test_the_search_finds_exactly_the_pieces_that_matter_in_few_trials(count, culprits):
    trials = []

    async def holds(some):
        trials.append(some)
        return culprits <= set(some)

    found = asyncio.run(narrow(range(count), holds))
    assert found == (sorted(culprits) if max(culprits) < count else [])
    assert len(trials) <= (1 if culprits == {0} else 12 * len(culprits))


def test_a_frame_in_vites_own_output_leads_to_its_source(kiosk):
    built = Path(__file__).parents[1] / "selection/samples/vite"
    kiosk.write({".gitignore": "dist/", "src/words.ts": ""})
    # A build that is older than its sources would be left out of the copy.
    shutil.copytree(built, kiosk.path / "dist", copy_function=shutil.copy)
    [bundle] = built.glob("assets/words-*.js")
    stack = f"at http://localhost:1/assets/{bundle.name}:1:{bundle.read_text().index('split') + 1}"
    with open_checkouts(Repo.open(kiosk.path), "intently.yaml", kiosk.out, local=True) as made:
        assert Locator(made.at(None)).frames(stack) == [Frame("src/words.ts", 4)]
