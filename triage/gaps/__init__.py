"""Shows what green tests do not check: what changed unnoticed, and which steps are weak."""
