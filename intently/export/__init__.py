"""`intently export`: tests as pytest-playwright files that need nothing of ours.

`plain/` is not used here. It is copied beside the exported tests, as their fixtures and helpers.
"""
