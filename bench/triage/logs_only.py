"""The baseline: names a cause from the first run's message, console, requests and log alone."""

import re

from runner.result import Attempt

RULES = {
    "infra": r"connection refused|timed out|timeout|unreachable|net::ERR|\b(429|50[234])\b",
    "product": r"traceback|\w+Error|exception|did not start|\b500\b",
    "data": r"\b(401|403|404|409)\b|not found|already|expired|wrong (email|password)",
    "test": r"found no|no option|matches several|dismissed a native",
}
"""The first that matches decides. A check that fails in silence counts as `product`."""


def read_logs(attempt: Attempt) -> str:
    assert attempt.failure
    since = (attempt.failure.step or 0) - 1
    text = "\n".join(
        [
            attempt.failure.message,
            attempt.app_log,
            *attempt.warnings,
            *(step.app_log for step in attempt.steps if step.number >= since),
            *(line.text for line in attempt.console if line.step >= since),
            *(f"{r.status} {r.error}" for r in attempt.network if r.step >= since),
        ]
    )
    return next((cause for cause, rule in RULES.items() if re.search(rule, text, re.I)), "product")
