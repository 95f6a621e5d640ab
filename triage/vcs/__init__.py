"""Version control: commits, diffs, and copies of a commit that the app can run from."""
