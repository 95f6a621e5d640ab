"""Do flows on real apps pass under pytest-playwright, exported and unedited?

Usage: python bench/apps/export.py [APP...]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from flows import APPS, HERE, INTENTLY


def main() -> int:
    print("| App | Its export passes |\n|---|---|")
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(HERE, Path(scratch, "apps")))
        for name in sys.argv[1:] or APPS:
            app, release = APPS[name]
            done = subprocess.run(
                [INTENTLY, "export", "--out", Path(scratch, name, "exported")],
                cwd=copy / app,
                env=os.environ | {"RELEASE": release},
                capture_output=True,
                text=True,
            )
            print(f"| {name} | {'no' if done.returncode else 'yes'} |", flush=True)
            if done.returncode:
                failures += 1
                print(done.stdout, done.stderr, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
