"""Decides which tests a change affects, and why. When unsure, it selects them all."""

from triage.selection.choose import choose
from triage.selection.map import DEFAULT_MAP, Map, kept_map
from triage.selection.rules import Choice, select

__all__ = ["DEFAULT_MAP", "Choice", "Map", "choose", "kept_map", "select"]
