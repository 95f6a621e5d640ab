"""How to start the app, judged by the files of its folder."""

import json
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from runner.errors import Place, UserError


@dataclass(frozen=True)
class Recipe:
    what: str
    """Completes "Found ..."."""
    app: dict[str, str]
    """The `app` of the settings."""
    pages: tuple[str, ...] = ("/",)
    """For the first test: the first of these that answers."""
    files: dict[str, str] = field(default_factory=dict)
    """What the commands need, by name in the tests folder."""


def find_recipe(root: Path, tests: str) -> Recipe | None:
    """A server first: its package.json may be only for building its styles."""
    finders: list[Callable[[], Recipe | None]] = [
        lambda: _django(root, tests),
        lambda: _python_server(root),
        lambda: _node(root),
        lambda: _static(root),
    ]
    return next(filter(None, (find() for find in finders)), None)


_DJANGO_SETTINGS = '''\
"""The project's settings, on a throw-away database: tests never touch the one you work with."""

import os

from {module} import *  # noqa: F403

DATABASES = {{
    "default": {{
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": os.path.join(os.environ["INTENTLY_DATA"], "db.sqlite3"),
    }}
}}
MEDIA_ROOT = os.path.join(os.environ["INTENTLY_DATA"], "media")
ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
'''


def _django(root: Path, tests: str) -> Recipe | None:
    for manage in [root / "manage.py", *sorted(root.glob("[!.]*/manage.py"))]:
        if module := re.search(r"""DJANGO_SETTINGS_MODULE['"],\s*['"]([\w.]+)""", _text(manage)):
            python, install = _python(root)
            script = shlex.quote(manage.relative_to(root).as_posix())
            ours = f"--pythonpath {shlex.quote(tests)} --settings django_settings"
            app = {
                "reset": f"{python} -B {script} migrate --noinput {ours}",
                "start": f"{python} -B {script} runserver $PORT --noreload --insecure {ours}",
            }
            files = {"django_settings.py": _DJANGO_SETTINGS.format(module=module[1])}
            return Recipe("a Django project", install | app, ("/", "/admin/"), files)
    return None


def _python_server(root: Path) -> Recipe | None:
    for name in ("app.py", "main.py", "wsgi.py", "app/main.py", "app/__init__.py"):
        text = _text(root / name)
        module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        python, install = _python(root)
        if app := re.search(r"^(\w+)\s*=\s*FastAPI\(", text, re.MULTILINE):
            start = f"{python} -m uvicorn {module}:{app[1]} --port $PORT"
            return Recipe("a FastAPI app", install | {"start": start}, ("/", "/docs"))
        if re.search(r"=\s*Flask\(", text):
            start = f"{python} -m flask --app {module} run --port $PORT"
            return Recipe("a Flask app", install | {"start": start})
    return None


def _python(root: Path) -> tuple[str, dict[str, str]]:
    """The project's interpreter, and the `install` that a fresh checkout needs for it."""
    if (root / "uv.lock").exists():
        return "uv run python", {"install": "uv sync --frozen --inexact"}
    if (root / "poetry.lock").exists():
        return "poetry run python", {"install": "poetry install --no-root"}
    venv = next((name for name in (".venv", "venv") if (root / name / "pyvenv.cfg").exists()), None)
    if not (root / "requirements.txt").exists():
        return (f"{venv}/bin/python" if venv else "python3"), {}
    venv = venv or ".venv"
    make = f"python3 -m venv {venv} && {venv}/bin/pip install -r requirements.txt"
    return f"{venv}/bin/python", {"install": f"test -d {venv} || ({make})"}


_MANAGERS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}
_DEV_SERVERS = {
    r"vite(?! build)": ("a Vite app", "--port $PORT --strictPort"),
    r"next dev": ("a Next.js app", "--port $PORT"),
    r"nux[ti] dev": ("a Nuxt app", "--port $PORT"),
    r"astro dev": ("an Astro site", "--port $PORT"),
    r"ng serve": ("an Angular app", "--port $PORT"),
    r"vue-cli-service serve|webpack serve|webpack-dev-server": ("a webpack app", "--port $PORT"),
}
"""By the end of the script. Any other server is expected to read `PORT`."""


def _node(root: Path) -> Recipe | None:
    if not (text := _text(root / "package.json")):
        return None
    try:
        package = json.loads(text)
        scripts = {name: str(body) for name, body in package.get("scripts", {}).items()}
    except (ValueError, AttributeError) as error:
        place = Place("package.json", getattr(error, "lineno", 1))
        raise UserError(
            "this is not a valid package.json. Mend it, or give --start", place
        ) from None
    manager, install = next(
        (
            tools
            for folder in _up_to_repository(root)  # a workspace has its lock file at the top
            for lock, tools in _MANAGERS.items()
            if (folder / lock).exists() and (folder == root or _is_workspace(folder))
        ),
        ("npm", "npm install --no-package-lock"),
    )
    needs = package.get("dependencies") or package.get("devDependencies")
    # A clean install would wipe the node_modules that the user works with, here or at the top.
    installed = "test -d node_modules"
    for depth, folder in enumerate(_up_to_repository(root)):
        if depth and _is_workspace(folder):
            installed += f" || test -d {'../' * depth}node_modules"
    app = {"install": f"{installed} || {install}"} if needs else {}
    for name in ("dev", "start", "serve"):
        for server, (what, flags) in _DEV_SERVERS.items():
            if re.search(rf"(^|[\s/])({server})(\s[^&|;\"]*)?$", scripts.get(name, "")):
                start = f"{manager} run {name} {'-- ' * (manager == 'npm')}{flags}"
                return Recipe(what, app | {"start": start})
    if chosen := next((name for name in ("start", "dev", "serve") if name in scripts), None):
        quiet = "BROWSER=none " * ("react-scripts" in scripts[chosen])
        return Recipe("an npm app", app | {"start": f"{quiet}{manager} run {chosen}"})
    return None


def _up_to_repository(root: Path) -> list[Path]:
    folders = [root, *root.parents]
    return folders[: next((i for i, f in enumerate(folders) if (f / ".git").exists()), 0) + 1]


def _is_workspace(root: Path) -> bool:
    return (root / "pnpm-workspace.yaml").exists() or '"workspaces"' in _text(root / "package.json")


def _static(root: Path) -> Recipe | None:
    for folder in (".", "public", "site", "www", "static", "docs", "src", "dist"):
        if (root / folder / "index.html").is_file():
            start = f"python3 -m http.server $PORT --bind 127.0.0.1 --directory {folder}"
            return Recipe("static files", {"start": start})
    return None


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
