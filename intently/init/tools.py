"""Sets up editors with JSON Schemas, and coding agents with the skills and the MCP server."""

import json
import posixpath
import tomllib
from importlib.resources import files as packaged

from intently.authoring.save import slug
from intently.init.files import Files
from runner.suite.files import is_flow
from runner.suite.project import Project
from runner.suite.schema import json_schema
from runner.suite.settings import FILE_NAME

FOLDER = ".schemas"
"""In the tests folder."""


def modeline(schema_folder: str, kind: str) -> str:
    """The comment that points any editor with the YAML language server to a schema."""
    return f"# yaml-language-server: $schema={schema_folder}/{kind}.json\n"


def modeline_for(project: Project, file: str) -> str:
    """The schema comment for a test or flow. Empty if the project has no schemas."""
    schemas = project.tests_folder / FOLDER
    folder = posixpath.relpath(schemas, (project.root / file).parent)
    return modeline(folder, "flow" if is_flow(file) else "test") if schemas.is_dir() else ""


def point_editors(files: Files, project: Project) -> None:
    folder = project.root.relative_to(files.top)
    tests = posixpath.normpath(folder / project.settings.tests)
    patterns = {
        "settings": [posixpath.normpath(folder / project.document.file)],
        "test": [f"{tests}/**/[!_]*.yaml", f"{tests}/**/[!_]*.yml"],
        "flow": [f"{tests}/**/_*.yaml", f"{tests}/**/_*.yml"],
    }
    for kind in patterns:
        # On one line: it is generated, and should not fill a review.
        text = json.dumps(json_schema(kind), ensure_ascii=False, separators=(",", ":")) + "\n"
        files.create(project.tests_folder / FOLDER / f"{kind}.json", text, ours=True)
    schemas = {f"./{tests}/{FOLDER}/{kind}.json": globs for kind, globs in patterns.items()}
    files.add_json(files.top / ".vscode/settings.json", "yaml.schemas", schemas)


SKILLS = ("verify", "create", "fix", "gaps")
SKILL_FOLDERS = (".claude/skills", ".agents/skills")
MARK = "<!-- intently -->"
TOOL_SECONDS = 1800
"""Codex would otherwise give up on `check` long before it ends."""


def skill_file(name: str) -> str:
    return (packaged(__package__) / "skills" / f"{name}.md").read_text("utf-8")


def install_for_agents(files: Files, project: Project, secrets: tuple[str, ...]) -> None:
    for name in SKILLS:
        text = f"{skill_file(name)}\n{skill_file('_rules')}"
        for folder in SKILL_FOLDERS:
            files.create(files.top / folder / f"intently-{name}/SKILL.md", text)
    files.append(files.top / "AGENTS.md", f"{MARK}\n{skill_file('_agents')}", lambda s: MARK in s)

    config = (project.root / project.document.file).relative_to(files.top)
    server, args = "intently", ["mcp"]
    if str(config) != FILE_NAME:  # a monorepo has one server for each project
        server += "-" + slug(str(config).removesuffix(FILE_NAME).removesuffix(".yaml"))
        args += ["--config", config.as_posix()]
    files.add_json(
        files.top / ".mcp.json", "mcpServers", {server: {"command": "intently", "args": args}}
    )
    table = (
        f"[mcp_servers.{server if server.isascii() else json.dumps(server)}]\n"
        f'command = "intently"\nargs = {json.dumps(args, ensure_ascii=False)}\n'
        f"env_vars = {json.dumps(secrets)} # the names of the tests' secrets\n"
        f"tool_timeout_sec = {TOOL_SECONDS}\n"
    )

    def present(old: str) -> bool:
        if server in tomllib.loads(old).get("mcp_servers", {}):
            return True
        tomllib.loads(f"{old}\n{table}")  # an inline table cannot be added to
        return False

    files.append(files.top / ".codex/config.toml", table, present)
