"""The manual's examples, commands and links are true of the code."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import typer
import yaml
from markdown_it import MarkdownIt

from ghapp.store.variables import Variables
from intently import cli
from runner.suite.files import TestFile, parse_script
from runner.suite.settings import Settings
from runner.suite.validation import validate
from runner.suite.yamlfile import parse_yaml
from scripts import public_names, reference
from tests.support.repo import GitRepo

ROOT = Path(__file__).parents[2]
PAGES = {
    path: MarkdownIt("commonmark").enable("table").parse(path.read_text("utf-8"))
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}


@dataclass
class Example:
    place: str
    text: str


def examples(*languages):
    return [
        Example(f"{path.name}:{token.map[0] + 1}", token.content)
        for path, tokens in PAGES.items()
        for token in tokens
        if token.type == "fence" and token.info in languages
    ]


def each(found):
    assert found
    return pytest.mark.parametrize("example", found, ids=lambda example: example.place)


def inline(path, kind):
    return [part for token in PAGES[path] for part in token.children or () if part.type == kind]


@pytest.fixture
def shop(tmp_path):
    litter = shutil.ignore_patterns(".intently", "__pycache__")
    return shutil.copytree(ROOT / "examples/shop", tmp_path / "shop", ignore=litter)


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run `make reference`"
    assert public_names.current() <= public_names.released(), "run `make reference`"


@each([example for example in examples("yaml") if "OWNER/intently" not in example.text])
def test_yaml_is_what_the_product_reads(example):
    document = parse_yaml(example.text.encode(), example.place)
    if "steps" in document.value:
        assert parse_script(TestFile, example.text.encode(), example.place).steps
    elif "jobs" in document.value:
        assert "deployment_status" in example.text
    else:
        model = Variables if "secrets" in document.value else Settings
        assert validate(model, document).model_fields_set == document.value.keys()


@each([example for example in examples("yaml") if "OWNER/intently" in example.text])
def test_a_workflow_fits_githubs_schema_and_the_actions_inputs(example, tmp_path):
    given = yaml.load(example.text, yaml.BaseLoader)
    if isinstance(given, list):
        given = {"jobs": {"job": {"runs-on": "ubuntu-latest", "steps": given}}}
    inputs = yaml.safe_load((ROOT / "action.yml").read_bytes())["inputs"]
    for step in (step for job in given["jobs"].values() for step in job["steps"]):
        assert step.get("with", {}).keys() <= inputs.keys()
    if "on" in given:
        (tmp_path / "workflow.yml").write_text(example.text)
        schema = ("--builtin-schema", "vendor.github-workflows", tmp_path / "workflow.yml")
        subprocess.run([Path(sys.executable).with_name("check-jsonschema"), *schema], check=True)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_each_command_exists_with_the_flags_that_it_is_given(path):
    fenced = [token.content for token in PAGES[path] if token.info in ("sh", "console")]
    code = "\n".join([*fenced, *(part.content for part in inline(path, "code_inline"))])
    commands = typer.main.get_command(cli.app).commands
    for line in re.findall(r"(?m)^(?:\$ |\w+=\S+ )?intently ([a-z].*)", code):
        name, *words = shlex.split(line.replace("[", "").replace("]", ""), comments=True)
        flags = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= flags, line


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_each_link_leads_somewhere(path):
    links = [part.attrs["href"] for part in inline(path, "link_open")]
    for link in [*links, *(part.attrs["src"] for part in inline(path, "image"))]:
        file, _, anchor = link.partition("#")
        target = (path.parent / file).resolve() if file else path
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            slugs = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in slugs, link


def test_the_readmes_test_passes_on_the_example_shop(shop):
    (shop / "tests/intent/readme.yaml").write_text(examples("yaml")[0].text)
    command = [Path(sys.executable).with_name("intently"), "run", "tests/intent/readme.yaml"]
    assert "1 passed" in subprocess.run(command, cwd=shop, capture_output=True, text=True).stdout


@each([example for example in examples("python") if "import intently" in example.text])
def test_a_program_runs(example, shop):
    repo = GitRepo(shop)
    repo.commit()
    repo.edit("tests/intent/browse.yaml", "$12.00", "$13.00")
    repo.edit("tests/intent/browse.yaml", "steps:", "tags: [smoke]\nsteps:")
    repo.edit("intently.yaml", "vars:", "timeout: 2\nvars:")
    ran = subprocess.run([sys.executable, "-c", example.text], cwd=shop, capture_output=True)
    assert b'tests/intent/browse.yaml "$13.00" is not visible' in ran.stdout, ran.stderr


def test_each_file_that_the_architecture_names_exists():
    named = [part.content for part in inline(ROOT / "docs/architecture.md", "code_inline")]
    files = [name for name in named if re.fullmatch(r"\w+(/\w+)+\.(py|js|txt)", name)]
    assert files and [name for name in files if not (ROOT / name).exists()] == []
