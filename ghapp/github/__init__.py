"""The part of GitHub's API that we use. Every write can be repeated without doubling anything.

Nothing here can merge, approve or enable auto-merge.
"""

from ghapp.github.app import App
from ghapp.github.client import PUBLIC_API, Api, Audit, GitHubError, Timeouts, Write
from ghapp.github.deployments import environment_url, is_production, may_be_tested
from ghapp.github.repository import CheckRun, Pull, Repository, git_credentials, is_bot

__all__ = [
    "PUBLIC_API",
    "Api",
    "App",
    "Audit",
    "CheckRun",
    "GitHubError",
    "Pull",
    "Repository",
    "Timeouts",
    "Write",
    "environment_url",
    "git_credentials",
    "is_bot",
    "is_production",
    "may_be_tested",
]
