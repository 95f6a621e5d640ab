"""Lock a flow on an app's old release, replay it on the new one, and count what healing does.

Usage: python bench/heal/releases.py [--model NAME] [APP...]

The truth for each step is the element that the flow written for the new release finds. The peer is
Playwright's own role and exact name for the old element. Where intently refuses a step, that step
is replaced by the new flow's and the replay starts again, so that every step is counted.
"""

import argparse
import asyncio
import os
import re
import tempfile
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path

import yaml

from runner.app.local import LocalHost
from runner.browser.inspector import Query
from runner.runner import open_runner
from runner.steps.actions import TARGETED
from runner.steps.attempt import begin, play_section
from runner.steps.context import AttemptPlan, Options
from runner.steps.effects import close_action
from runner.steps.targets import Search
from runner.suite.files import TestFile, parse_script
from runner.suite.loader import Loader
from runner.suite.lock import Lock
from runner.suite.project import load_project
from runner.suite.steps import Targeted

APPS = Path(__file__).parent.parent / "apps"
FILE = "new/flow.yaml"
COLUMNS = ("steps", "peer finds", "peer has none", "broken", "right", "wrong", "refused")


async def walk(runner, project, test, at_element):
    """Play a flow, and call `at_element(index, page, locator)` before each action on an element."""
    async with (
        runner.start(project, [test], Options()) as run_context,
        AsyncExitStack() as stack,
    ):
        session = await begin(stack, run_context, test, AttemptPlan("walk"))
        for index, step in enumerate(counted(test)):
            if isinstance(step, Targeted):
                await close_action(session)
                query = Query(step.words, TARGETED[step.verb][0], step.within, step.selector)
                async for found in Search(session, query, session.normalizer(step)).sightings():
                    element = session.inspector.locator(found.candidate.frame, found.candidate.ref)
                    await at_element(index, session.page, element)
                    break
            await play_section(session, [step])
            if not session.attempt.passed and step is not counted(test)[-1]:
                raise SystemExit(f"{step.place}: {session.attempt.failure.message}")


def counted(test):
    """Without the steps that the new release has no counterpart for."""
    return [step for step in test.script.steps if not getattr(step, "optional", False)]


async def finds(page, element, role, name):
    peer = page.get_by_role(role, name=name, exact=True)
    if await peer.count() != 1:
        return False
    return await peer.evaluate(
        "(a, b) => a.contains(b) || b.contains(a)", await element.element_handle()
    )


async def record(runner, project, test):
    suite = await runner.run(project, [test])
    if failure := suite.tests[0].failure:
        raise SystemExit(f"{failure.file}:{failure.line}: {failure.message}")
    return suite.locks[test.file].steps


async def measure(app, model, out):
    project = load_project(APPS / app)
    settings = project.settings
    if model:
        settings = settings.model_copy(
            update={"model": settings.model.model_copy(update={"name": model})}
        )
    loader = Loader(project)
    old, new = (loader.tests(f"{release}/flow.yaml")[0] for release in ("old", "new"))
    locators, peer_finds = {}, set()

    async def name_it(index, page, element):
        named = re.match(r"""- '?(\w+) ("(?:[^"\\]|\\.)*")""", await element.aria_snapshot())
        with suppress(yaml.YAMLError):
            if named and await finds(
                page, element, named[1], name := yaml.safe_load(named[2].replace("''", "'"))
            ):
                locators[index] = named[1], name

    async def try_it(index, page, element):
        if index in locators and await finds(page, element, *locators[index]):
            peer_finds.add(index)

    async with open_runner(settings, out, LocalHost(os.environ | {"RELEASE": "old"})) as runner:
        old_lock = await record(runner, project, old)
        await walk(runner, project, old, name_it)
    async with open_runner(settings, out, LocalHost(os.environ | {"RELEASE": "new"})) as runner:
        truth = await record(runner, project, new)
        await walk(runner, project, new, try_it)
        pairs = list(zip(counted(old), counted(new), strict=True))
        outcomes = await replay(runner, project, pairs, old_lock, truth)

    counts = Counter()
    for index, (outcome, why) in sorted(outcomes.items()):
        broken = outcome != "hit" or (index in locators and index not in peer_finds)
        counts.update(
            [
                "steps",
                *(["peer finds"] if index in peer_finds else []),
                *([] if index in locators else ["peer has none"]),
            ]
        )
        if broken:
            counts.update(["broken", "right" if outcome == "hit" else outcome])
            print(f"  {app}: {pairs[index][0].title}: {outcome}. {why}", flush=True)
    return counts


async def replay(runner, project, pairs, old_lock, truth):
    targeted = [index for index, (step, _) in enumerate(pairs) if isinstance(step, Targeted)]
    refused = {}
    while True:
        steps = [
            old if i in targeted and i not in refused and old.verb == new.verb else new
            for i, (old, new) in enumerate(pairs)
        ]
        text = yaml.safe_dump({"steps": [step.written() for step in steps]}, sort_keys=False)
        test = Loader(project).tests_of(parse_script(TestFile, text.encode(), FILE))[0]
        keys = [step.key for step in test.script.steps]
        entries = {
            keys[i]: truth[pairs[i][1].key] if i in refused else old_lock[pairs[i][0].key]
            for i in targeted
        }
        test = replace(test, locks={FILE: Lock(steps=entries)})
        suite = await runner.run(project, [test], Options(update=True))
        result = suite.tests[0]
        if result.failure is None:
            break
        refused |= blame(result, targeted, refused)
    after = suite.locks.get(FILE, test.locks[FILE]).steps
    outcomes = {index: ("refused", why) for index, why in refused.items()}
    heals = {heal.step - 1: heal for heal in result.heals}
    for index in set(targeted) - refused.keys():
        if heal := heals.get(index):
            ours, true = after[keys[index]].element, truth[pairs[index][1].key].element
            same = (ours.role, ours.tag, ours.attributes) == (true.role, true.tag, true.attributes)
            outcomes[index] = "right" if same else "wrong", f"{heal.new}, by {heal.found_by}"
        else:
            outcomes[index] = "hit", "its lock still holds"
    return outcomes


def blame(result, targeted, refused):
    """The step that kept the replay from passing."""
    tried = next((a.failure for a in result.attempts if a.purpose == "heal"), result.failure)
    unproven = [heal for heal in result.heals if not heal.verified]
    if tried and tried.kind != "expectation":
        index, why = tried.step - 1, tried.message
        why += "".join(
            f" [{heal.new}: {heal.evidence[-1]}]" for heal in unproven if heal.step == tried.step
        )
    elif unproven:
        index, why = unproven[-1].step - 1, f"{unproven[-1].new}: {unproven[-1].evidence[-1]}"
    else:
        index, why = None, result.failure.message
    if index not in targeted or index in refused:
        raise SystemExit(f"the replay fails, and no healed step explains it: {why}")
    return {index: why}


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    everything = sorted(path.parent.name for path in APPS.glob("*/intently.yaml"))
    parser.add_argument("apps", nargs="*", default=everything, metavar="APP")
    parser.add_argument("--model", help="use this model, with ANTHROPIC_API_KEY")
    args = parser.parse_args()
    if not args.model:
        os.environ.pop("ANTHROPIC_API_KEY", None)
    with tempfile.TemporaryDirectory() as out:
        rows = {app: await measure(app, args.model, Path(out)) for app in args.apps}
    rows["all"] = sum(rows.values(), Counter())
    print("| App | " + " | ".join(COLUMNS) + " |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for app, counts in rows.items():
        print(f"| {app} | " + " | ".join(str(counts[column]) for column in COLUMNS) + " |")


if __name__ == "__main__":
    asyncio.run(main())
