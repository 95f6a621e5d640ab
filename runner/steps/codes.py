"""One-time codes for `${totp.X}`."""

import asyncio
import re
import time
import warnings
from collections.abc import Collection

from runner.evidence.redact import Redactor
from runner.suite.variables import UnsetVariable, Variables

PERIOD = 30
LAST_SECONDS = 5
"""A code with less time left might expire before the form is sent, so the next is waited for."""


async def renew_codes(names: Collection[str], variables: Variables, redact: Redactor) -> None:
    """Give each `totp.X` of `names` a code that has time left, and mask that code."""
    variables.codes.clear()
    if not names:
        return
    import pyotp

    secrets = {name: _secret(name, variables) for name in names}
    while (left := PERIOD - time.time() % PERIOD) < LAST_SECONDS:
        await asyncio.sleep(left)
    with warnings.catch_warnings(action="ignore"):  # of short secrets, which the app chose
        for name, secret in secrets.items():
            variables.codes[name] = pyotp.TOTP(secret).at(int(time.time()))
    redact.add_tokens([*secrets.values(), *variables.codes.values()])


def _secret(name: str, variables: Variables) -> str:
    """The secret, which apps show in groups and in either case."""
    variable = name.partition(".")[2]
    secret = re.sub(r"[\s=-]", "", variables.outside.get(variable, "")).upper()
    if not secret:
        raise UnsetVariable(f"${{{name}}} has no value. Set {variable} for this run")
    if not re.fullmatch("[A-Z2-7]{8,}", secret) or len(secret) % 8 in (1, 3, 6):
        raise UnsetVariable(
            f"{variable} is not a base32 secret. Set it to the key that the app shows "
            "beside its QR code, which has only letters and the digits 2 to 7"
        )
    return secret
