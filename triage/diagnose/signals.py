"""These have moved to `triage.observed.signals`."""

from triage.observed.signals import decisive, fail_on, failing_step, last_action, signals

__all__ = ["decisive", "fail_on", "failing_step", "last_action", "signals"]
