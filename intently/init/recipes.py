"""How to start the app, judged by the files of its folder."""

import json
import os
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
    notes: tuple[str, ...] = ()
    """What else the user could have chosen."""


def find_recipe(root: Path, tests: str) -> Recipe | None:
    """The first recipe that fits. Python comes first, since its package.json may be for styles."""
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
    python, install = _python(root)
    modules = ("app.py", "main.py", "wsgi.py", "server.py", "__init__.py")
    for folder in ("", "app/", "[!.]*/", "src/*/"):
        for file in (file for name in modules for file in sorted(root.glob(folder + name))):
            parts = file.relative_to(root).with_suffix("").parts
            if parts[0] in ("tests", "test", "examples", "docs"):
                continue
            text, module = _text(file), ".".join(parts).removesuffix(".__init__")
            in_src = parts[0] == "src" and not (root / "src/__init__.py").exists()
            run = f"PYTHONPATH=src {python} -m" if in_src else f"{python} -m"
            module = shlex.quote(module.removeprefix("src.") if in_src else module)
            if app := re.search(
                r"^(\w+)(?:: *[\w.]+)? *= *(?:fastapi\.)?FastAPI\(", text, re.MULTILINE
            ):
                start = f"{run} uvicorn {module}:{app[1]} --port $PORT"
                return Recipe("a FastAPI app", install | {"start": start}, ("/", "/docs"))
            if re.search(r"=\s*(?:flask\.)?Flask\(", text):
                start = f"{run} flask --app {module} run --port $PORT"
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


_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_SERVING = re.compile(r"(?:^|[:_-])(?:dev|develop|start|serve|server|preview)(?:$|[:_-])")
"""The name of a script that may serve the app."""
_DEV_SERVERS = {
    r"vite(?! build)": ("a Vite app", "--port $PORT --strictPort"),
    r"react-router dev|remix vite:dev": ("a React Router app", "--port $PORT --strictPort"),
    r"next dev|next$": ("a Next.js app", "--port $PORT"),
    r"nux[ti] dev": ("a Nuxt app", "--port $PORT"),
    r"astro dev": ("an Astro site", "--port $PORT"),
    r"ng serve": ("an Angular app", "--port $PORT"),
    r"vue-cli-service serve|webpack serve|webpack-dev-server": ("a webpack app", "--port $PORT"),
}
"""Matched at the end of a script. Any other server is expected to read `PORT`."""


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
    workspaces = [folder for folder in _up_to_repository(root)[1:] if _is_workspace(folder)]
    manager, install = _package_manager([root, *workspaces])
    # A clean install would wipe the node_modules that the user works with, here or at the top.
    installed = [os.path.relpath(folder / "node_modules", root) for folder in (root, *workspaces)]
    app = {}
    if package.get("dependencies") or package.get("devDependencies") or _is_workspace(root):
        app["install"] = " || ".join([*(f"test -d {path}" for path in installed), install])
    if not (found := _serving_script(scripts)):
        return None
    name, what, flags = found
    start = f"{manager} run {name}"
    if flags:
        start += f" -- {flags}" if manager == "npm" else f" {flags}"
    if "react-scripts" in scripts[name]:
        start = f"BROWSER=none {start}"
    notes = []
    if others := [other for other in scripts if other != name and _SERVING.search(other)]:
        named = ", ".join(f"`{other}`" for other in others)
        notes.append(
            f"`app.start` runs the script `{name}`. Others that may serve the app: {named}"
        )
    if apps := _workspace_apps(root):
        notes.append(
            f"to test one package of this workspace, run `intently init` in {', '.join(apps)}"
        )
    return Recipe(what, app | {"start": start}, notes=tuple(notes))


def _serving_script(scripts: dict[str, str]) -> tuple[str, str, str] | None:
    """The script that serves the app, what kind of app that is, and the flags that set its port."""
    others = [name for name in scripts if _SERVING.search(name) and name == shlex.quote(name)]
    for names in (("dev", "start", "serve"), others):
        for name in names:
            for server, (what, flags) in _DEV_SERVERS.items():
                if re.search(rf"(^|[\s/])({server})(\s[^&|;\"]*)?$", scripts.get(name, "")):
                    return name, what, flags
        if plain := next((name for name in ("start", "dev", "serve") if name in scripts), None):
            return plain, "a Node.js app", ""
    return None


def _package_manager(folders: list[Path]) -> tuple[str, str]:
    """The manager of a package or its workspaces, and its install command."""
    named = r'"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@'
    declared = [found[1] for f in folders if (found := re.search(named, _text(f / "package.json")))]
    locked = [tool for f in folders for lock, tool in _LOCKS.items() if (f / lock).exists()]
    implied = ["pnpm" for folder in folders if (folder / "pnpm-workspace.yaml").exists()]
    manager = [*declared, *locked, *implied, "npm"][0]
    if manager == "npm":
        return manager, "npm ci" if manager in locked else "npm install --no-package-lock"
    return (
        manager,
        f"{manager} install --frozen-lockfile" if manager in locked else f"{manager} install",
    )


def _workspace_apps(root: Path) -> list[str]:
    """The folders of a workspace whose packages have a script that serves."""
    files = [*root.glob("[!.]*/package.json"), *root.glob("[!.]*/*/package.json")]
    return sorted(
        file.parent.relative_to(root).as_posix()
        for file in (files if _is_workspace(root) else ())
        if "node_modules" not in file.parts and re.search(r'"(dev|start|serve)"\s*:', _text(file))
    )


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
