"""The whole loop: a signed webhook, a real remote, a real browser, GitHub and Slack."""

import re
from pathlib import Path

import pytest

from tests.service.harness import get
from tests.support.github.routes.people import people, user_token

SHOP = Path(__file__).parents[2] / "examples/shop"


@pytest.fixture
def shop(served, new_repo):
    repo = new_repo(SHOP)
    settings = (SHOP / "intently.yaml").read_text()
    unneeded = {
        str(path.relative_to(SHOP)): None
        for path in (SHOP / "tests/intent").iterdir()
        if not path.name.startswith(("_", "cart.", "checkout."))
    }
    notify = 'notify:\n  to:\n    - slack: "#qa"\n'
    repo.commit("main", {**unneeded, "intently.yaml": settings + notify})
    people(served.github).roles["ada"] = {repo.name: "write"}
    return repo


def propose(served, shop, file, old, new):
    text = (SHOP / file).read_text()
    assert old in text
    shop.commit("change", {file: text.replace(old, new)})
    pull = shop.open_pull("change")
    assert served.deliver("pull_request", pull.event("opened")).status_code == 202
    return pull


def history(served, path):
    headers = {"Authorization": f"Bearer {user_token(served.github, 'ada')}"}
    return get(f"{served.url}/api/v1{path}", headers=headers).json()


def test_reworded_copy_gets_a_red_check_a_fix_pull_request_and_a_message(served, shop):
    served.github.expect_pulls()
    pull = propose(served, shop, "web/orders.html", "Your tea is on its way", "Your tea is coming")

    check = served.published(shop)
    assert (check["head_sha"], check["conclusion"]) == (pull.sha, "failure")
    assert check["output"]["title"] == "1 failed (test), 1 passed"

    _, fix = shop.pulls
    assert (fix.base, fix.state, fix.merged) == ("change", "open", False)
    assert fix.files and all(file.startswith("tests/") for file in fix.files)
    assert fix.url in check["output"]["summary"]

    [message] = [each for each in served.slack.messages if f"{shop.name}#1" in each.text]
    assert message.channel == "#qa"
    assert message.links["Review the fix"] == fix.url

    fix.merge()  # by a person
    served.deliver("pull_request", fix.event("closed"))
    served.deliver("pull_request", pull.event("synchronize"))
    assert served.published(shop, 2)["conclusion"] == "success"
    assert message.replies and sum(f"{shop.name}#1" in m.text for m in served.slack.messages) == 1

    wrote = [entry["what"] for entry in history(served, f"/repos/{shop.name}/audit")["audit"]]
    assert {"open a pull request from intently/fix-1", "send the failure message"} <= set(wrote)


def test_a_product_bug_gets_a_red_check_with_evidence_and_no_fix(served, shop):
    pull = propose(served, shop, "shop/cart.py", 'tea["cents"] * quantity', 'tea["cents"]')

    check = served.published(shop)
    assert check["conclusion"] == "failure"
    assert check["output"]["title"] == "1 failed (product), 1 passed"
    assert "shop/cart.py" in [note["path"] for note in check["annotations"]]
    assert shop.pulls == [pull]
    [message] = [each for each in served.slack.messages if f"{shop.name}#1" in each.text]
    assert "product" in message.text.lower()

    picture = re.search(r"!\[[^\]]*\]\(<?([^)>]+)", check["output"]["summary"])[1]
    assert get(picture).headers["content-type"].startswith("image/")
    run = history(served, check["details_url"].removeprefix(served.url))
    assert run["result"]["findings"][0]["cause"] == "product"
    report = f"{served.url}{run['evidence']}/report.html"
    reader = {"Authorization": f"Bearer {user_token(served.github, 'ada')}"}
    assert get(report).status_code == 401
    assert "shop/cart.py" in get(report, headers=reader).text
