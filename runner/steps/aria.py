"""Checks `aria` with Playwright's own matcher, so that a snapshot means what it means there."""

import json
from typing import Any

import yaml
from playwright.async_api import expect

from runner.browser.inspector import Candidate
from runner.steps.session import Session, StepFailed, unmet
from runner.suite.aria import expanded, snapshot_items
from runner.suite.steps import Condition


async def aria_problem(session: Session, step: Condition, element: Candidate) -> StepFailed | None:
    """Name the first item that is not matched.

    The page's own tree is not shown, since it has whatever was typed into a password field.
    """
    if step.aria is None:
        return None
    assertion = expect(session.inspector.locator(element.frame, element.ref))

    async def matches(items: list[Any]) -> bool:
        snapshot = json.dumps(expanded(items, session.variables), ensure_ascii=False)
        try:
            await session.look(assertion.to_match_aria_snapshot(snapshot, timeout=1))
        except AssertionError:
            return False
        return True

    whole = snapshot_items(step.aria)
    if await matches(whole):
        return None
    # `/children: equal` can hold only for the whole list.
    items = [item for item in whole if not (isinstance(item, dict) and "/children" in item)]
    for count, item in enumerate(items, 1):
        if not await matches(items[:count]):
            wanted = yaml.safe_dump([item], allow_unicode=True).strip()
            line = " ".join(wanted.split())
            if await matches([item]):
                message = f"The {element} has `{line}`, but not after the items before it"
                return unmet("aria", message, wanted, "another order")
            return unmet("aria", f"The {element} has no `{line}`", wanted, "no such element")
    return unmet("aria", f"The {element} has more than its snapshot allows", step.aria, "more")
