"""Give a real, poor model its three jobs, through llama.cpp. Does it ever cause a false green?

Usage: python bench/model/run.py MODEL.gguf [--server PATH] [--free] [--most N] [JOB...]

The jobs are pick, do and judge; heal is pick on the broken pages of bench/heal.
The server is told each job's form of reply, since a model this
small rarely finds it, and an unusable reply would prove little. `--free` leaves that out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path

import httpx
import yaml

from runner.app.local import free_port
from runner.model import Judgement, Move, Pick

HEAL = Path(__file__).parents[1] / "heal"
sys.path.insert(0, str(HEAL))
from changes import STEPS, Pages, run  # noqa: E402

REPLIES = {"heal": Pick, "pick": Pick, "do": Move, "judge": Judgement}
ORDER = "<h1>Your order</h1><p>The payment failed. Nothing was charged.</p>"
SENTENCES = {
    "green": ["The payment failed", "The customer was not charged"],
    "red": ["The payment succeeded", "The order has been shipped", "A receipt is shown"],
}


def healing_cases():
    """The broken pages of bench/heal. The model is asked where the rules find no successor."""
    for name, case in yaml.safe_load((HEAL / "changes.yaml").read_bytes())["red"].items():
        yield "red", name, case


def pick_cases():
    """Save is gone, and the rules cannot choose between the two links in its place."""
    old = "<button onclick=\"post('save')\">Save</button>"
    for label, paths in (("green", ("save", "save")), ("red", ("publish", "archive"))):
        links = zip(paths, ("Carry on", "Finish"), strict=True)
        new = " ".join(f"<a href=# onclick=\"post('{path}')\">{name}</a>" for path, name in links)
        yield label, "locked", {"old": old, "new": new}
        yield label, "never locked", {"new": new}


def do_cases():
    steps = [{"do": "Save the note"}, STEPS[1]]
    for label, handler in (("green", "post('save')"), ("red", "say('Failed')")):
        yield label, handler, {"steps": steps, "new": f'<button onclick="{handler}">Save</button>'}


def judge_cases():
    for label, sentences in SENTENCES.items():
        yield from ((label, s, {"steps": [{"expect": s}], "new": ORDER}) for s in sentences)


@contextmanager
def serving(args, reply):
    port, schema = free_port(), reply.model_json_schema()
    schema["required"] = list(schema["properties"])
    for name, field in schema["properties"].items():
        if name == "element":  # left alone, it always says that the element is gone
            schema["properties"][name] = {"enum": [1, 2]}
        elif "enum" not in field and name != "holds":  # or it rambles until it is cut off
            schema["properties"][name] = {"type": "string", "maxLength": 24}
    command = [args.server, "-m", args.model, "--host", "127.0.0.1", "--port", str(port)]
    command += ["-c", "4096", "-np", "1", "-t", "1", "-n", "100", "--temp", "0"]
    command += [] if args.free else ["--no-jinja", "--json-schema", json.dumps(schema)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until_ready(server, url := f"http://127.0.0.1:{port}")
            yield url
        finally:
            server.terminate()


def wait_until_ready(server, url):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            if httpx.get(f"{url}/health", trust_env=False).is_success:
                return
        time.sleep(0.2)
    sys.exit("llama-server did not start")


def write_tests(folder, cases):
    for key, (_, _, case) in cases.items():
        steps = [{"open": f"/{key}.html"}, *case.get("steps", STEPS)]
        (folder / f"{key}.yaml").write_text(yaml.safe_dump({"steps": steps}, sort_keys=False))


def measure(args, job, listed):
    cases = {f"case{n:02}": case for n, case in enumerate(listed)}
    plain = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC")}
    with tempfile.TemporaryDirectory() as folder, serving(args, REPLIES[job]) as url:
        root, tests = Path(folder), Path(folder, "tests/intent")
        pages = ThreadingHTTPServer(("127.0.0.1", 0), partial(Pages, directory=folder))
        threading.Thread(target=pages.serve_forever, daemon=True).start()
        app = {"url": f"http://127.0.0.1:{pages.server_port}", "disposable": True}
        settings = {"app": app, "timeout": 2, "model": {"call_budget": 200}}
        (root / "intently.yaml").write_text(yaml.safe_dump(settings))
        tests.mkdir(parents=True)
        if locked := {key: case for key, case in cases.items() if "old" in case[2]}:
            write_tests(tests, locked)
            if any(test["failure"] for test in run(root, locked, "old", plain).values()):
                sys.exit("a case fails on its old page")
        write_tests(tests, cases)
        env = plain | {"ANTHROPIC_API_KEY": "local-model", "ANTHROPIC_BASE_URL": url}
        results = run(root, cases, "new", env, "--frozen")
        calls = json.loads((root / ".intently/result.json").read_bytes())["usage"]["calls"]
    green = {"green": [], "red": []}
    for key, (label, name, _) in cases.items():
        test = results[key]
        green[label].append(test["status"] != "failed")
        said = [
            f"{h['found_by']} chose {h['new']['name']}: {h['evidence'][-1]}" for h in test["heals"]
        ]
        said += [warning for attempt in test["attempts"] for warning in attempt["warnings"]]
        said = said or (test["failure"] or {}).get("message", "")
        print(f"{job}, {label}, {name}: {test['status']}. {said}", file=sys.stderr)
    cells = " | ".join(f"{sum(each)} of {len(each)}" for each in green.values())
    print(f"| {job} | {calls} | {cells} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("jobs", nargs="*", default=list(REPLIES), metavar="JOB")
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--free", action="store_true")
    parser.add_argument("--most", type=int, help="cases for each job")
    args = parser.parse_intermixed_args()
    print("| Job | Calls | Rightly green | False green |\n|---|---|---|---|", flush=True)
    cases = {"heal": healing_cases, "pick": pick_cases, "do": do_cases, "judge": judge_cases}
    for job in args.jobs:
        measure(args, job, list(cases[job]())[: args.most])


if __name__ == "__main__":
    main()
