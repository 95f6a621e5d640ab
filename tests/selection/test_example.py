"""The example shop, which the demo and the benchmarks stand on."""

import re
import shutil
from pathlib import Path

import pytest

from examples.demo import SCENES

ROOT = Path(__file__).parents[2]


@pytest.fixture
def shop(app):
    litter = shutil.ignore_patterns(".intently", "__pycache__")
    shutil.copytree(ROOT / "examples/shop", app.path, ignore=litter, dirs_exist_ok=True)
    return app


def test_its_suite_passes_as_locked(shop):
    frozen = shop.intently("run", "--frozen")
    assert frozen.returncode == 0, frozen.stdout
    assert "8 passed" in frozen.stdout
    assert len(list(shop.path.glob("tests/intent/*.lock.json"))) == 9


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.branch)
def test_each_change_of_the_demo_has_one_place_in_it(scene):
    assert (ROOT / "examples/shop" / scene.file).read_text("utf-8").count(scene.old) == 1


def test_the_manuals_python_recipe_maps_its_server_and_its_pages(shop):
    recipe = (ROOT / "docs/selection.md").read_text().partition("### Python")[2].partition("##")[0]
    for name, text in re.findall(r"(?s)```\w+\n# (\S+)\n(.*?)```", recipe):
        with (shop.path / name).open("a") as file:
            file.write(text)
    kept = {"cancel-order", "checkout", "coupon"}
    for file in shop.path.glob("tests/intent/[!_]*.yaml"):
        if file.stem not in kept:
            file.unlink()

    assert shop.learn() == ""

    assert shop.selected_by("shop/coupons.py", "/ 100", "/ 10") == {"coupon"}
    assert shop.selected_by("shop/shipping.py", "=3", "=4") == {"cancel-order", "checkout"}
    # The coupon test never signs in, but the seed script hashes a password.
    assert shop.selected_by("shop/passwords.py", "10_000", "20_000") == kept
    # The page leaves right after this function, and the next one is in a shared login.
    assert shop.selected_by("web/js/checkout.js", "?placed", "") == {"checkout"}
    assert shop.selected_by("web/js/login.js", '"/"', '"/x"') == {"cancel-order", "checkout"}
    assert shop.selected_by("web/js/orders.js", "this order?", "it?") == {"cancel-order"}
    assert shop.selected_by("web/cart.html", "Apply", "Use") == {"checkout", "coupon"}
    assert shop.selected_by("web/shop.css", "16px", "17px") == kept
