import asyncio
import json
import tomllib

import pytest
import yaml

from intently.init.files import Files
from intently.init.project import InitOptions, init
from intently.init.recipes import find_recipe
from runner.errors import UserError
from tests.support.repo import GitRepo

MANAGE = "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.settings')"


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode())


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts, "dependencies": {"a": "1"}})}


def set_up(config, **options):
    said = []
    done = asyncio.run(
        init(InitOptions(config, **options), lambda *words: said.append(" ".join(words)))
    )
    return done, "\n".join(said)


@pytest.mark.parametrize(
    ("files", "start"),
    [
        (package(dev="vite") | {"index.html": ""}, "npm run dev -- --port $PORT --strictPort"),
        (package(dev="next dev --turbo") | {"yarn.lock": ""}, "yarn run dev --port $PORT"),
        (package(dev="vite build --watch", start="node server.js"), "npm run start"),
        (package(build="sass .") | {"public/index.html": ""}, "--directory public"),
        (package(dev="vite") | {"manage.py": MANAGE}, "python3 -B manage.py runserver $PORT"),
        ({"web/manage.py": MANAGE, "uv.lock": ""}, "uv run python -B web/manage.py"),
        ({"app.py": "app = Flask(__name__)", "requirements.txt": ""}, ".venv/bin/python -m flask"),
        ({"app/main.py": "api = FastAPI()"}, "uvicorn app.main:api"),
        ({"blog/__init__.py": "    app = Flask(__name__)"}, "flask --app blog run"),
        ({"src/shop/main.py": "app: FastAPI = FastAPI()"}, "=src python3 -m uvicorn shop.main:app"),
        (package(**{"dev:web": "vite"}), "npm run dev:web -- --port $PORT"),
        (package(dev="nuxt dev") | {"pnpm-workspace.yaml": ""}, "pnpm run dev --port $PORT"),
    ],
)
def test_the_start_command_fits_the_files(tmp_path, files, start):
    write(tmp_path, files)
    assert start in find_recipe(tmp_path, "tests/intent").app["start"]


def test_django_gets_a_database_of_its_own(tmp_path, monkeypatch):
    write(tmp_path, {"manage.py": MANAGE, "shop/settings.py": "DATABASES = 'real'\nDEBUG = 1"})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("INTENTLY_DATA", "/data")
    settings = {}
    exec(find_recipe(tmp_path, "t").files["django_settings.py"], settings)
    assert settings["DEBUG"] and settings["DATABASES"]["default"]["NAME"] == "/data/db.sqlite3"


def test_what_the_user_has_stays_and_a_second_run_adds_nothing(tmp_path):
    repo = GitRepo(tmp_path / "repo")
    own = {
        "AGENTS.md": "# Ours\r\nBe kind.",
        ".mcp.json": '{\n\t"mcpServers": {\n\t\t"db": {\n\t\t\t"command": "db"\n\t\t}\n\t}\n}\n',
        ".vscode/settings.json": '{\r\n    "title": "Café"\r\n}\r\n',
        "web/tests/intent/home.yaml": "steps: [open: /]\n",
        ".codex/config.toml": 'model = "any"\n',
        ".claude/skills/intently-fix/SKILL.md": "Our own way.",
        "web/intently.yaml": "vars: {key: '${secrets.KEY}'}\n",
    }
    repo.commit({"README.md": "Hello"}, "Start")
    write(repo.path, own)
    assert set_up(repo.path / "web", workflow=True)[0]

    now = {name: (repo.path / name).read_bytes().decode() for name in own}
    for name, text in own.items():
        rest = iter(now[name])
        assert all(char in rest for char in text), name
    assert now[".claude/skills/intently-fix/SKILL.md"] == "Our own way."
    assert "\n" not in now["AGENTS.md"].replace("\r\n", "")
    servers = json.loads(now[".mcp.json"])["mcpServers"]
    assert servers["db"] and servers["intently-web"]["args"][1:] == [
        "--config",
        "web/intently.yaml",
    ]
    assert tomllib.loads(now[".codex/config.toml"])["mcp_servers"]["intently-web"]["env_vars"] == [
        "KEY"
    ]
    assert "./web/tests/intent/.schemas/test.json" in now[".vscode/settings.json"]
    assert json.loads((repo.path / "web/tests/intent/.schemas/test.json").read_text())["properties"]
    assert "${{ secrets.KEY }}" in (repo.path / ".github/workflows/intently.yml").read_text()
    skills = list((repo.path / ".agents/skills").glob("*/SKILL.md"))
    assert len(skills) == 4
    for skill in skills:
        assert yaml.safe_load(skill.read_text().split("---")[1])["name"] == skill.parent.name
        assert "A broken app stays red" in skill.read_text()

    again = set_up(repo.path / "web", workflow=True)[1]
    assert "wrote" not in again and "added" not in again
    with pytest.raises(UserError, match="never overwritten"):
        set_up(repo.path / "web", start="other")


@pytest.mark.parametrize("text", ["{broken", "// ours\n{}", "[]", '{"a": []}'])
def test_json_that_is_not_understood_is_left_with_advice(tmp_path, text):
    said = []
    write(tmp_path, {"a.json": text})
    Files(tmp_path, lambda *words: said.extend(words)).add_json(tmp_path / "a.json", "a", {"b": 1})
    assert (tmp_path / "a.json").read_text() == text
    assert said[0] == "skipped" and '{"a": {"b": 1}}' in said[1]


def test_nothing_is_written_through_a_link_that_leads_out(tmp_path):
    write(tmp_path, {"home/AGENTS.md": "Mine", "repo/tests/intent/a.yaml": "steps: [open: /]"})
    (tmp_path / "repo/AGENTS.md").symlink_to("../home/AGENTS.md")
    (tmp_path / "repo/.claude").symlink_to("../home")
    assert "outside the repository" in set_up(tmp_path / "repo")[1]
    assert [path.name for path in (tmp_path / "home").iterdir()] == ["AGENTS.md"]
    assert (tmp_path / "home/AGENTS.md").read_text() == "Mine"


def test_an_app_that_does_not_start_gets_no_test_and_no_agents_files(tmp_path):
    done, said = set_up(tmp_path, start="echo no database; exit 3")
    assert not done and "no database" in said and "once the app has started" in said
    assert not list(tmp_path.glob("tests/intent/*.yaml"))
    assert {path.name for path in tmp_path.iterdir()} == {"intently.yaml", "tests", ".vscode"}


@pytest.mark.parametrize("above", [{"intently.yaml": "version: 1"}, package(dev="vite")])
def test_a_folder_within_the_project_is_not_set_up_as_a_second_one(tmp_path, monkeypatch, above):
    repo = GitRepo(tmp_path / "repo")
    repo.commit(above | {"src/parts/a.js": ""}, "Start")
    monkeypatch.chdir(repo.path / "src/parts")
    with pytest.raises(UserError, match=r"the project seems to be .*repo\. Run"):
        set_up(None)
    assert [path.name for path in (repo.path / "src/parts").iterdir()] == ["a.js"]
    assert "wrote intently.yaml" in set_up(repo.path / "src/parts")[1]


def test_a_first_check_says_why_no_test_ran(project):
    project.settings(app={"start": "exit 1"})
    project.test("home", "steps: [open: /]")
    GitRepo(project.root).commit({"README.md": "Hello"}, "Start")
    done = project.intently("check", "--base", "HEAD")
    assert done.code == 0 and "No test ran: no change since HEAD affects one" in done.output


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"start": "flask run"}, "so your own"),
        ({"start": "DB=$INTENTLY_DATA/db flask run"}, "in $INTENTLY_DATA. A guess"),
        ({"url": "http://localhost:1"}, "of the app at http://localhost:1"),
    ],
)
def test_it_says_whose_data_the_tests_will_touch(tmp_path, options, words):
    write(tmp_path, {"tests/intent/a.yaml": "steps: [open: /]"})
    said = {}
    asyncio.run(init(InitOptions(tmp_path, agents=False, **options), said.__setitem__))
    assert words in said["data"]


def test_a_package_of_a_workspace_is_installed_by_the_workspaces_manager(tmp_path):
    web = json.dumps({"scripts": {"start": "node ."}, "dependencies": {"ui": "workspace:*"}})
    top = dict.fromkeys([".git/HEAD", "pnpm-workspace.yaml", "pnpm-lock.yaml"], "")
    write(tmp_path, top | {"apps/web/package.json": web})
    install = find_recipe(tmp_path / "apps/web", "tests").app["install"]
    assert install.endswith("test -d ../../node_modules || pnpm install --frozen-lockfile")


def test_the_manager_that_a_workspace_declares_beats_a_stray_lock_file(tmp_path):
    top = json.dumps({"workspaces": ["apps/*"], "packageManager": "yarn@4.1.0"})
    write(tmp_path, {".git/HEAD": "", "package.json": top, "yarn.lock": ""})
    write(tmp_path / "apps/web", package(dev="vite") | {"package-lock.json": ""})
    assert find_recipe(tmp_path / "apps/web", "tests").app["start"].startswith("yarn run dev")


def test_the_other_scripts_and_packages_that_could_serve_are_named(tmp_path):
    scripts = {"dev": "turbo dev", "dev:mock": "vite", "preview": "vite preview", "lint": "eslint"}
    write(tmp_path, package(**scripts) | {"pnpm-workspace.yaml": ""})
    write(tmp_path / "apps/web", package(dev="vite"))
    write(tmp_path / "packages/ui", package(build="tsc"))
    about_scripts, about_packages = find_recipe(tmp_path, "tests").notes
    assert about_scripts.endswith("`dev`. Others that may serve the app: `dev:mock`, `preview`")
    assert about_packages.endswith("in apps/web")
