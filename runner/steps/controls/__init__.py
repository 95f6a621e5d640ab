"""`fill`, `select` and `check` on every kind of control, and the pointer that they share."""
