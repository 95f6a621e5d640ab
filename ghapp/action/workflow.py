"""The workflow that `intently init` writes."""

import json
import re
from importlib.metadata import distribution

from runner.suite.settings import FILE_NAME

PATH = ".github/workflows/intently.yml"
UNKNOWN_ACTION = "OWNER/intently@COMMIT"

_TEMPLATE = """\
name: intently
on:
  pull_request:
    # Chat hears nothing of a draft, and a label accepts weakened tests.
    types: [opened, synchronize, reopened, ready_for_review, labeled]
  merge_group:
  push:
    branches: [{branch}]
permissions: {{}}
concurrency:
  group: ${{{{ github.workflow }}}}-${{{{ github.ref }}}}
  cancel-in-progress: ${{{{ github.event_name == 'pull_request' }}}}
jobs:
  intently:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # to see which weakened tests a label accepts
      contents: write # to push a fix to a branch of its own
      pull-requests: write # to open the pull request for it
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Set up what the app needs here, such as Node.js.
      - uses: {action}
"""


def workflow_text(
    default_branch: str = "main",
    config: str = FILE_NAME,
    secrets: tuple[str, ...] = (),
    action: str | None = None,
) -> str:
    """`config` is from the root of the repository, and `secrets` are those that the tests name."""
    text = _TEMPLATE.format(branch=json.dumps(default_branch), action=action or own_action())
    if config != FILE_NAME:
        text += f"        with:\n          config: {json.dumps(config)}\n"
    text += "        env: # each may be left unset, if nothing uses it\n"
    for name in dict.fromkeys([*secrets, "ANTHROPIC_API_KEY", "SLACK_BOT_TOKEN"]):
        text += f"          {name}: ${{{{ secrets.{name} }}}}\n"
    return text


def own_action() -> str:
    """The commit that this copy was installed from, or `UNKNOWN_ACTION` if that is not GitHub's."""
    source = json.loads(distribution("intently").read_text("direct_url.json") or "{}")
    home = re.search(r"[/@]github\.com/([\w.-]+/[\w.-]+?)(\.git)?$", source.get("url", ""))
    commit = source.get("vcs_info", {}).get("commit_id")
    return f"{home[1]}@{commit}" if home and commit else UNKNOWN_ACTION
