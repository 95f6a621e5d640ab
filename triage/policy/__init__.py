"""What a change or a fix may do to the tests and settings that judge it."""
