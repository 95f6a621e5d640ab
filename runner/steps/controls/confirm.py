"""What a control holds after a step gave it a value, and the failure if it did not take it."""

from pydantic import BaseModel

from runner.browser.traffic import CALLS
from runner.steps.controls.handle import Handle
from runner.steps.matching import is_secret
from runner.steps.session import StepFailed


class Reaction(BaseModel):
    invalid: bool = False
    page_changed: bool = False
    """The page's text is not what it was before the value was given."""

    def shows_use(self, control: Handle, since: float) -> bool:
        """Whether the app did something with a value that the control does not show."""
        sent = any(e.request.resource_type in CALLS for e in control.session.traffic.since(since))
        return not self.invalid and (self.page_changed or sent)


class Held(Reaction):
    value: str
    options: list[str] = []
    """The labels of a native drop-down's chosen options."""
    following: str = ""
    """The values of the next fields, joined, over which a code may have been spread."""
    checked: bool = False
    selected: bool = False
    mixed: bool = False
    debounce: float = 0
    """The longest of the short timers that typing has started, in seconds."""


async def held_by(control: Handle, expected: str | None = None) -> Held | None:
    """None if the control is gone. If it holds `expected`, the page's reaction is not read."""
    answer = await control.ask("held", expected=expected)
    return Held.model_validate(answer) if answer else None


def not_taken(control: Handle, value: str, held: str) -> StepFailed:
    target = control.target
    key = "option" if control.session.record.verb == "select" else "with"
    if is_secret(control.session, target, value):
        return StepFailed("blocked", f"The {target} did not take the value", key=key)
    holds = f'It holds "{held}"' if held else "It is empty"
    message = f'The {target} did not take "{value}". {holds}'
    return StepFailed("blocked", message, key=key, expected=value, actual=held)


def refused(control: Handle, value: str, reason: str) -> StepFailed:
    """The failure for a value that a control cannot take. `reason` follows the control's name."""
    key = "option" if control.session.record.verb == "select" else "with"
    return StepFailed("blocked", f"The {control.target} {reason}", key=key, expected=value)
