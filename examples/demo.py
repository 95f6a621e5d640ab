"""Five real changes to the example shop, each judged by the real `intently check`.

It needs no key or account, and works in a scratch git repository that it leaves for you.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from runner.result import Result

SHOP = Path(__file__).parent / "shop"
INTENTLY = Path(sysconfig.get_path("scripts"), "intently")
console = Console(highlight=False)


@dataclass(frozen=True)
class Scene:
    branch: str
    title: str
    file: str
    old: str
    new: str
    carrier_down: bool = False


SCENES = [
    Scene("rename", "A harmless rename", "web/checkout.html", "Place order", "Place my order"),
    Scene("copy", "Reworded copy", "web/orders.html", "Your tea is on its way", "We are packing"),
    Scene("bug", "A bug", "shop/cart.py", 'tea["cents"] * quantity', 'tea["cents"] + quantity'),
    Scene("seed", "A missing seed row", "seed.py", '    ("TEATIME25", 25),\n', ""),
    Scene(
        "outage",
        "A good change, while the parcel carrier is down",
        "web/checkout.html",
        "Choose…",
        "Choose a country…",
        carrier_down=True,
    ),
]


def main() -> None:
    home = Path(tempfile.mkdtemp(prefix="intently-demo-"))
    repo = make_repository(home / "shop")
    console.print(f"A tea shop with eight intent tests is in [bold]{repo}[/]")
    command = [sys.executable, str(SHOP / "carrier.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as carrier:
        try:
            assert carrier.stdout
            os.environ["CARRIER_URL"] = carrier.stdout.readline().strip()
            os.environ.pop("ANTHROPIC_API_KEY", None)
            console.print("\n[bold]First, learn which code each test runs[/]")
            console.print("  ", intently(repo, "map").splitlines()[-1].partition(":")[0])
            for number, scene in enumerate(SCENES, 1):
                if scene.carrier_down:
                    carrier.terminate()
                    carrier.wait()
                console.print(f"\n[bold]{number}. {scene.title}[/]")
                play(scene, repo, home / scene.branch)
        finally:
            carrier.terminate()
    git(repo, "switch", "main")
    console.print("\nEach change is a branch of that repository. To try one of your own:")
    console.print(f"  cd {repo}\n  {INTENTLY} check --base main", markup=False, soft_wrap=True)
    console.print("\nTo see the GitHub App check three pull requests, with no App to register:")
    command_line = f"  cd {SHOP.resolve().parents[1]}\n  {sys.executable} -m tests.demo"
    console.print(command_line, markup=False, soft_wrap=True)


def make_repository(repo: Path) -> Path:
    litter = shutil.ignore_patterns(".intently", "__pycache__", "shop.db")
    shutil.copytree(SHOP, repo, ignore=litter)
    git(repo, "init", "--initial-branch=main")
    git(repo, "add", ".")
    git(repo, "commit", "--message", "Open the shop")
    return repo


def play(scene: Scene, repo: Path, out: Path) -> None:
    git(repo, "switch", "--create", scene.branch, "main")
    file = repo / scene.file
    file.write_text(file.read_text("utf-8").replace(scene.old, scene.new), "utf-8")
    git(repo, "commit", "--all", "--message", f"Edit {scene.file}")
    edit = Text.assemble(scene.file, "  ", (f"- {scene.old.strip()}", "red"))
    show({"Change": edit.append(f"  + {scene.new}" if scene.new else "", "green")})
    intently(repo, "check", "--base", "main", "--out", str(out))
    result = Result.model_validate_json((out / "result.json").read_bytes())
    show(verdict(result))
    if result.fix:
        show_path("Patch", str(out / result.fix.patch))
    show_path("Report", (out / "report.html").as_uri())


def verdict(result: Result) -> dict[str, Text | Table]:
    mark = ("✓ ", "green") if result.conclusion == "success" else ("✗ ", "red")
    rows: dict[str, Text | Table] = {}
    rows["Check"] = Text.assemble(mark, (result.headline(), f"bold {mark[1]}"))
    for heal in (heal for test in result.having("healed") for heal in test.heals):
        rows["Healed"] = Text(f"{heal.old} is now {heal.new}")
        rows["Because"] = bullets(heal.evidence)
    for finding in result.findings[:1]:
        rows["Cause"] = Text.assemble((finding.cause, "bold"), f", {finding.confidence} confidence")
        rows["Because"] = bullets(finding.reasons)
        for suspect in finding.suspects[:1]:
            rows["Look at"] = Text(suspect.file + (f":{suspect.line}" if suspect.line else ""))
    return rows


def bullets(lines: list[str]) -> Table:
    table = Table.grid(padding=(0, 1))
    for line in lines:
        table.add_row("·", Text(line))
    return table


def show(rows: dict[str, Text | Table]) -> None:
    table = Table.grid(padding=(0, 1))
    table.add_column(style="dim", width=8)
    table.add_column(overflow="fold")
    for label, text in rows.items():
        table.add_row(label, text)
    console.print(Padding(table, (0, 0, 0, 3), expand=False))


def show_path(label: str, path: str) -> None:
    """Print a path on one line, however long, so that it can be clicked or copied."""
    console.print(Text.assemble((f"   {label:9}", "dim"), (path, "cyan")), soft_wrap=True)


def intently(repo: Path, *args: str) -> str:
    """Run a command and return its output. For `check`, status 1 is a verdict and no error."""
    with console.status(f"intently {' '.join(args[:3])}"):
        done = subprocess.run([INTENTLY, *args], cwd=repo, capture_output=True, text=True)
    judged = args[0] == "check" and Path(args[-1], "result.json").exists()
    if done.returncode and not judged:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def git(repo: Path, *args: str) -> None:
    """Run git with none of your own settings, such as hooks or signing."""
    alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    author = ["-c", "user.name=intently demo", "-c", "user.email=demo@example.com"]
    command = ["git", *author, *args]
    subprocess.run(command, cwd=repo, env=os.environ | alone, check=True, capture_output=True)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
