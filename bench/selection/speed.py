"""How long `intently select` takes on a 5,000-file change, beside git's own diff of it.

python bench/selection/speed.py
"""

import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from triage.selection.map import DEFAULT_MAP, Function, Map, MappedFile, MappedTest
from triage.vcs.git import Repo

FILES, FUNCTIONS, TESTS = 5_000, 10, 500
SOURCES = [f"src/area{n % TESTS}/module{n}.py" for n in range(FILES)]
SUITE = [f"tests/intent/test{n}.yaml" for n in range(TESTS)]
CODE = "".join(f"def f{n}():\n    return {n}\n" for n in range(FUNCTIONS))
STEPS = "steps:\n  - open: /\n" + "  - click: Next\n" * 9 + "  - {expect: Done, text: Done}\n"


def lay_out(root: Path) -> None:
    """Every other test has a `covers`."""
    files = {"intently.yaml": "ignore: [docs/, '*.md']\n", ".intently/.gitignore": "*\n"}
    files |= {file: f"{CODE}# {file}\n" for file in SOURCES}
    files |= {file: f"covers: [src/area{n}/]\n" * (n % 2) + STEPS for n, file in enumerate(SUITE)}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git = "git -c user.name=bench -c user.email=bench@example.com"
    subprocess.run(f"git init -q && git add . && {git} commit -qm App", shell=True, cwd=root)
    for file in SOURCES:
        (root / file).write_text((root / file).read_text().replace("return 3", "return 4"))


def synthetic_map(commit: str) -> Map:
    chance = random.Random(1)

    def file() -> MappedFile:
        lines = range(2, 2 * FUNCTIONS + 1, 2)
        functions = [Function(line, line, 0, 2 << chance.randrange(TESTS)) for line in lines]
        return MappedFile(loaded=(2 << TESTS) - 1, functions=functions)

    return Map(
        version=1,
        commit=commit,
        config="intently.yaml",
        tests=[MappedTest(file=name, seconds=1, trusted=True) for name in SUITE],
        dependent=[],
        files={name: file() for name in SOURCES},
    )


def seconds(root: Path, *command: str | Path) -> str:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - started)
    return f"{median(times):.2f} s"


with TemporaryDirectory() as scratch:
    root = Path(scratch)
    lay_out(root)
    select = (Path(sys.executable).with_name("intently"), "select", "--base", "HEAD")
    print("git diff:             ", seconds(root, "git", "diff", "-U0", "HEAD"))
    print("select without a map: ", seconds(root, *select))
    synthetic_map(Repo(root).resolve("HEAD")).write(root / DEFAULT_MAP)
    print("select with a map:    ", seconds(root, *select))
