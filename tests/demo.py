"""The App's whole loop, with no App to register: `python -m tests.demo`.

The service, git, the sandbox and the browser are real. GitHub and Slack are the suite's stand-ins,
here with a plain page for each thing that a team would see.
"""

import asyncio
import re
import signal
import tempfile
from contextlib import suppress
from html import escape
from pathlib import Path

from markdown_it import MarkdownIt

from examples.demo import SCENES, SHOP, console, show_path
from ghapp.sandbox.host import try_sandbox
from runner.errors import UserError
from tests.service.harness import Process, free_port, run_id, until
from tests.support.github import GitHub
from tests.support.github.routes.people import CLIENT_ID, CLIENT_SECRET, people
from tests.support.slack import Slack
from tests.support.standin import Reply

NOTIFY = 'notify:\n  to:\n    - slack: "#qa"\n'
PAGE = """\
<!doctype html><meta charset="utf-8"><title>{title}</title><link rel="icon" href="data:,">
<style>
  body {{ max-width: 860px; margin: 2em auto; padding: 0 1em; font: 15px/1.5 system-ui }}
  pre {{ padding: 1em; background: #f3f4f6; white-space: pre-wrap }}
  img {{ max-width: 100% }}
  table {{ border-collapse: collapse }}
  td, th {{ padding: .4em; border: 1px solid #ddd; vertical-align: top }}
</style>
<p><small>A stand-in for {site}. It shows what the service wrote.</small></p>
<h1>{title}</h1>{body}
"""
markdown = MarkdownIt("commonmark").enable("table").render


class GitHubWithPages(GitHub):
    """Also shows check runs and pull requests at their usual addresses, and Slack at `/slack`."""

    def __init__(self, folder, slack):
        super().__init__(folder)
        self.slack = slack

    def answer(self, request):
        if request.path.startswith("/api/") or ".git/" in request.path:
            return super().answer(request)
        if request.path == "/slack":
            return _page("#qa", "<hr>".join(map(_message, self.slack.messages)), "Slack")
        if found := re.fullmatch(r"/([^/]+/[^/]+)/(runs|pull|blob|commit)/(.+)", request.path):
            return _page(*_show(self.repos[found[1]], found[2], found[3]))
        return super().answer(request) if request.path.startswith("/login/") else Reply(404)


def _show(repo, kind, name):
    """Return the title and body of a page of the repository."""
    if kind == "runs":
        [check] = [check for check in repo.checks if str(check["id"]) == name]
        output, details = check["output"], f'<a href="{check["details_url"]}">Details</a>'
        return f"{check['conclusion']}: {output['title']}", markdown(output["summary"]) + details
    if kind == "pull":
        pull = repo.pulls[int(name) - 1]
        diff = repo.git("diff", f"{pull.base}...{pull.ref}")
        return f"#{name} {pull.title}", f"{markdown(pull.body)}<pre>{escape(diff)}</pre>"
    text = repo.git("show", "--end-of-options", name.replace("/", ":", 1), check=False)
    return name, f"<pre>{escape(text)}</pre>"


def _message(said):
    links = [f'<a href="{escape(url)}">{escape(label)}</a>' for label, url in said.links.items()]
    return f"<pre>{escape(said.text)}</pre>{' · '.join(links)}"


def _page(title, body, site="GitHub"):
    html = PAGE.format(title=escape(title), body=body, site=site)
    return Reply(200, html.encode(), {"Content-Type": "text/html"})


def sandbox_setting():
    """The example is our own code, so a machine with no sandbox can run it too."""
    try:
        asyncio.run(try_sandbox())
    except UserError:
        return "off"
    return "bubblewrap"


def propose(service, repo, scene):
    """Open a pull request, wait for its check, and say where to look."""
    text = (SHOP / scene.file).read_text("utf-8").replace(scene.old, scene.new)
    repo.commit(scene.branch, {scene.file: text}, message=scene.title)
    pull = repo.open_pull(scene.branch, title=scene.title)
    console.print(f"\n[bold]#{pull.number} {scene.title}[/]")
    with console.status("The service is checking it"):
        service.deliver("pull_request", pull.event("opened"))
        [check] = until(lambda: [check for check in repo.checks if check["head_sha"] == pull.sha])
        service.logged("completed a check", run=run_id(check))
    console.print(f"   {check['conclusion']}: {check['output']['title']}", markup=False)
    show_path("Check", check["html_url"])
    for fix in repo.pulls:
        if fix.base == scene.branch:
            show_path("Fix", fix.url)


def main():
    with (
        tempfile.TemporaryDirectory(prefix="intently-demo-") as folder,
        Slack() as slack,
        GitHubWithPages(Path(folder, "github"), slack) as github,
    ):
        repo = github.create_repo("acme/shop", SHOP)
        repo.commit("main", {"intently.yaml": (SHOP / "intently.yaml").read_text() + NOTIFY})
        github.expect_pulls()
        url = f"http://127.0.0.1:{(port := free_port())}"
        people(github).roles["ada"] = {repo.name: "write"}
        people(github).callback_url = f"{url}/login/callback"
        settings = {"url": url, "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
        settings |= {"slack_url": slack.url, "SLACK_BOT_TOKEN": slack.token}
        settings |= {"sandbox": sandbox_setting()}
        with Process(github, Path(folder, "home"), port=port, **settings) as service:
            console.print(f"`intently serve` is at {service.url}, beside the stand-ins.")
            with suppress(KeyboardInterrupt):
                for scene in SCENES[:3]:
                    propose(service, repo, scene)
                console.print()
                show_path("Slack", f"{github.origin}/slack")
                show_path("History", f"{url}/repos/{repo.name}")
                console.print("\nSigning in needs no password here. Ctrl-C ends the demo.")
                signal.pause()


if __name__ == "__main__":
    main()
