"""These have moved to `triage.observed.records`."""

from triage.observed.records import STRUCTURED, TABLES, is_records

__all__ = ["STRUCTURED", "TABLES", "is_records"]
