"""Results as the pipeline gives them, and a pull request to publish them on."""

import asyncio
import itertools
from dataclasses import dataclass, field
from pathlib import Path

from ghapp.github import Repository
from ghapp.notify import Chat, Threads
from ghapp.publish import Check, Destinations, Links, Published, Subject, publish
from runner.result import (
    Attempt,
    Commits,
    Element,
    Failure,
    Finding,
    Fix,
    FixEdit,
    FixFile,
    Heal,
    Result,
    Selection,
    Suspect,
    TestResult,
)
from runner.suite.settings import Settings
from tests.support.github import Pull, Repo

CHECKOUT = "tests/intent/checkout.yaml"
LOCK = "tests/intent/checkout.lock.json"
SCRIPT = """\
name: A member checks out
steps:
  - open: /cart
  - click: Place order
  - expect: The total is right
    text: 24.00
"""
FILES = {
    "intently.yaml": "app: {start: python app.py}\n",
    "app.py": "BUTTON = 'Place order'\n",
    CHECKOUT: SCRIPT,
}
COMMITS = Commits(head="head", base="main", base_name="main")


def passed(name="browse", status="passed", **more):
    return TestResult(file=f"tests/intent/{name}.yaml", name=name, status=status, **more)


def failed(file=CHECKOUT, name="A member checks out", cause="product", **more):
    message = more.pop("message", 'expected the text "24.00", and the page shows "12.00"')
    failure = Failure(kind="expectation", message=message, step=3, file=file, line=5)
    attempt = Attempt(failure=failure, screenshot="evidence/checkout.png")
    more = {"status": "failed", "failure": failure, "attempts": [attempt]} | more
    return TestResult(file=file, name=name, cause=cause, confidence="high", **more)


def finding(test, **more):
    return Finding(
        **{
            "signature": test.file,
            "title": "The total is 12.00, not 24.00",
            "tests": [test.file],
            "cause": test.cause,
            "confidence": "high",
            "reasons": ["It failed 3 of 3 runs on head, and passed on base."],
            "advice": "Mend the app.",
            "suspects": [Suspect(file="shop/cart.py", line=41, reason="reverting it passes")],
        }
        | more
    )


def green(**more):
    return Result(**{"tests": [passed()], "commits": COMMITS, "seconds": 12} | more)


def red(*tests, **more):
    tests = tests or [failed()]
    left_out = Selection(file="tests/intent/join.yaml", selected=False, reason="runs none of it")
    findings = [finding(test) for test in tests]
    return green(
        **{"tests": [*tests, passed()], "findings": findings, "selection": [left_out]} | more
    )


def fixable(new="Pay now", old="Place order", path=CHECKOUT):
    edit = FixEdit(
        file=CHECKOUT,
        line=4,
        what="the target is renamed",
        old=old,
        new=new,
        because="`app.py:1` changed its label",
    )
    file = FixFile(path=path, text=SCRIPT.replace(old, new))
    fix = Fix(files=[file], edits=[edit], verified_tests=[CHECKOUT])
    return red(failed(cause="test"), fix=fix)


def healed(lock='{"version": 1, "steps": {}}\n'):
    heal = Heal(
        step=2,
        title="click: Place order",
        file=CHECKOUT,
        line=4,
        old=Element(role="button", name="Place order"),
        new=Element(role="button", name="Pay now"),
        found_by="fingerprint",
        verified=True,
        evidence=["step 3 passes with it and fails without"],
    )
    fix = Fix(files=[FixFile(path=LOCK, text=lock)], edits=[])
    return green(tests=[passed("checkout", "healed", heals=[heal])], fix=fix)


@dataclass
class Story:
    """Publishes results as the service does, for a pull request or else for `main`."""

    repo: Repo
    remote: Repository
    out: Path
    pull: Pull | None
    chat: Chat | None = None
    settings: dict = field(default_factory=dict)
    threads: Threads = field(default_factory=Threads)
    links = Links("https://ci.example/runs/1", lambda path: f"https://ci.example/{path}")
    runs = itertools.count()

    def subject(self, **more) -> Subject:
        pull = self.pull
        where = (
            {"pull": pull.json(), "sha": pull.sha} if pull else {"branch": "main", "default": True}
        )
        fields = {"sha": self.repo.sha("main"), "run": str(next(self.runs))} | where | more
        return Subject(repository=self.repo.name, url=self.repo.html_url, **fields)

    def push(self, files=None):
        ref = self.pull.branch if self.pull else "main"
        return self.repo.commit(ref, files or {"notes.txt": str(next(self.runs))})

    def publish(self, result, subject=None) -> Published:
        subject = subject or self.subject()
        settings = Settings.model_validate(self.settings)

        async def work():
            check = await Check.open(self.remote, subject)
            where = (self.remote, self.repo.path, self.out, check, self.chat)
            return await publish(
                result, subject, settings, Destinations(*where, self.threads, self.links)
            )

        published = asyncio.run(work())
        self.threads = Threads.model_validate_json(published.threads.model_dump_json())
        return published

    @property
    def check(self) -> dict:
        return self.repo.checks[-1]

    @property
    def fixes(self) -> list[Pull]:
        return [pull for pull in self.repo.pulls if pull.branch.startswith("intently/")]

    def plain(self, text) -> str:
        """Without what differs from run to run."""
        sha = self.pull.sha if self.pull else self.repo.sha("main")
        return text.replace(self.repo.html_url, "REPO").replace(sha, "SHA").replace(sha[:7], "SHA")
