"""A checkout's settings, and which of its files are tests."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.errors import Place, UserError
from runner.suite.files import is_flow, is_yaml
from runner.suite.settings import FILE_NAME, Settings
from runner.suite.validation import validate
from runner.suite.yamlfile import Document, parse_yaml

MAX_FILE_BYTES = 20_000_000


@dataclass(frozen=True)
class Project:
    root: Path
    """The folder of `intently.yaml`. Commands run in it and files are named relative to it."""
    settings: Settings
    document: Document

    @property
    def tests_folder(self) -> Path:
        return self.root / self.settings.tests

    def read(self, file: str) -> bytes:
        """A file below the root. A link cannot lead out of it: the checkout may be a stranger's."""
        path = self.root / file
        if not Path(os.path.realpath(path)).is_relative_to(self.root):
            raise UserError("this links to a file outside the project. Copy it in", Place(file))
        if path.is_symlink() and not path.exists():
            raise UserError("this link leads nowhere. Mend or remove it", Place(file))
        return _read(path, file)

    def script_files(self, paths: Sequence[Path] = ()) -> list[str]:
        """The tests and shared flows at or below `paths`, or all of them, in order."""
        files: set[str] = set()
        for path in paths:
            whole = Path(os.path.normpath(path.absolute()))
            if not whole.is_relative_to(self.tests_folder):  # a link may lead to the project
                whole = Path(os.path.normpath(path.absolute().parent.resolve() / path.name))
            if not whole.exists():
                raise UserError(f"{path}: there is no such file or folder")
            if self.tests_folder.is_relative_to(whole):
                whole = self.tests_folder
            if not whole.is_relative_to(self.tests_folder):
                raise UserError(f"{path}: tests are below {self.settings.tests}/. Move it there")
            if whole.is_file() and not is_yaml(whole.name):
                raise UserError(f"{path}: a test's name ends in .yaml or .yml")
            files.update(self._yaml_below(whole))
        return sorted(files if paths else self._yaml_below(self.tests_folder))

    def test_files(self, paths: Sequence[Path] = ()) -> list[str]:
        return [file for file in self.script_files(paths) if not is_flow(file)]

    def real_name(self, file: str) -> str:
        """The name that git has for a file's content, after following any links."""
        return Path(os.path.relpath(os.path.realpath(self.root / file), self.root)).as_posix()

    def _yaml_below(self, path: Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
        """List YAML files, through links. A broken link is listed, so that reading reports it."""
        name, real = path.relative_to(self.root).as_posix(), Path(os.path.realpath(path))
        # Editors and macOS leave hidden copies beside a file.
        hidden = path.name.startswith(".")
        if not path.is_dir():
            lost_folder = path.is_symlink() and not path.exists() and not path.suffix
            if (is_yaml(name) or lost_folder) and not hidden:
                yield name
        elif not real.is_relative_to(self.root):
            yield name
        elif not any(folder.is_relative_to(real) for folder in above):  # a link may form a circle
            try:
                children = list(path.iterdir())
            except OSError as error:
                problem = f"the folder cannot be read: {error.strerror}"
                raise UserError(problem, Place(name)) from None
            for child in children:
                yield from self._yaml_below(child, (*above, real))


def load_project(config: Path | None = None) -> Project:
    """Read `config`, or the nearest `intently.yaml` in or above the current folder."""
    path = config or _nearest_settings()
    if path.is_dir():
        path /= FILE_NAME
    if not path.exists():
        raise UserError(f"{path}: there is no such file. `intently init` writes one")
    document = parse_yaml(_read(path, path.name), path.name)
    return Project(path.parent.resolve(), validate(Settings, document), document)


def _nearest_settings() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / FILE_NAME).exists():
            return folder / FILE_NAME
        if (folder / ".git").exists():
            break
    return Path(FILE_NAME)


def _read(path: Path, file: str) -> bytes:
    if not path.is_file():
        raise UserError("this is not a regular file", Place(file))
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"the file is over the limit of {MAX_FILE_BYTES:,} bytes", Place(file))
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"the file cannot be read: {error.strerror}", Place(file)) from None
