"""What a sandbox can see of this machine, as bubblewrap's arguments. The rest does not exist."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ghapp.sandbox.limits import MB, Limits

USER, UID = "intently", 1000
AGENT, LAUNCHER = "/run/agent.py", "/run/launcher.py"
PYTHON = Path(sys.executable).resolve()
SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
# Of /etc, only what programs need to start. The rest may hold the operator's credentials.
ETC = (
    "alternatives ca-certificates fonts hosts java* ld.so.* localtime mime.types "
    "nsswitch.conf os-release php pki/ca-trust pki/tls/certs protocols python3* services "
    "ssl/cert.pem ssl/certs ssl/openssl.cnf timezone"
)
BROWSER_FILES = ("/etc/chromium", "/etc/chromium.d", "/var/cache/fontconfig")
BROWSER_VARIABLES = ("LANG", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_FILE", "FONTCONFIG_PATH")


@dataclass(frozen=True)
class View:
    tools: tuple[Path, ...] = ()
    """More folders to show, read-only. The `bin` of each is on the PATH."""
    hidden: tuple[Path, ...] = ()
    """Never shown, even if they are below a folder that is."""
    objects: tuple[Path, ...] = ()
    """The folders from which the checkout's `.git` reads. They hold commits and no settings."""

    @property
    def path(self) -> str:
        folders = [*(tool / "bin" for tool in self.tools), PYTHON.parent]
        return ":".join([*map(str, folders), "/usr/local/bin", "/usr/bin", "/bin"])

    def shown(self) -> list[Path]:
        system = [Path("/", name) for name in SYSTEM]
        etc = [path for pattern in ETC.split() for path in Path("/etc").glob(pattern)]
        python = [Path(sys.base_prefix), Path(sys.base_prefix).resolve(), Path(sys.prefix)]
        return [path for path in (*system, *etc, *python, *self.tools) if path.exists()]


def write_accounts(folder: Path, home: Path) -> None:
    """Write the sandbox's `passwd` and `group`. Many programs fail for a user with no entry."""
    (folder / "passwd").write_text(f"{USER}:x:{UID}:{UID}::{home}:/bin/sh\n")
    (folder / "group").write_text(f"{USER}:x:{UID}:\n")


def bubblewrap(
    view: View,
    limits: Limits,
    cwd: Path,
    writable: Sequence[Path],
    frozen: Path | None,
    accounts: Path,
) -> list[str]:
    """The command that starts an agent. `frozen` is a read-only folder inside a writable one."""
    arguments: list[object] = [
        *_isolation(view, limits),
        "--as-pid-1",
        *("--ro-bind", Path(__file__).with_name("agent.py"), AGENT),
        *("--ro-bind", accounts / "passwd", "/etc/passwd"),
        *("--ro-bind", accounts / "group", "/etc/group"),
        *(word for folder in view.objects for word in ("--ro-bind", folder, folder)),
        *_own(writable, frozen),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", cwd),
        *(PYTHON, "-I", "-S", AGENT),
    ]
    return [str(argument) for argument in arguments]


def browser_sandbox(
    view: View, limits: Limits, readable: Path, executable: Path
) -> tuple[list[str], list[str]]:
    """The options for the browser's sandbox, and the command that starts the launcher in it."""
    own = (executable.parent, *map(Path, BROWSER_FILES))
    variables = {name: os.environ[name] for name in BROWSER_VARIABLES if name in os.environ}
    variables |= {"HOME": "/tmp", "PATH": view.path}
    options: list[object] = [
        *_isolation(replace(view, tools=(*view.tools, *own)), limits),
        *("--ro-bind", Path(__file__).with_name("launcher.py"), LAUNCHER),
        *("--ro-bind", readable, readable, "--chdir", "/"),
        *(word for variable in variables.items() for word in ("--setenv", *variable)),
    ]
    return [str(option) for option in options], [str(PYTHON), "-I", "-S", LAUNCHER]


def _isolation(view: View, limits: Limits) -> list[object]:
    scratch = str(limits.memory_mb * MB // 4)  # these two live in memory
    return [
        *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
        *("--uid", UID, "--gid", UID, "--hostname", "localhost"),
        *("--die-with-parent", "--new-session", "--clearenv"),
        *("--proc", "/proc", "--dev", "/dev"),
        *("--size", scratch, "--tmpfs", "/tmp", "--size", scratch, "--tmpfs", "/dev/shm"),
        *_system(view),
    ]


def _system(view: View) -> Iterator[object]:
    shown = list(dict.fromkeys(view.shown()))
    for path in shown:
        if path.is_symlink() and path.name in SYSTEM:
            yield from ("--symlink", path.readlink(), path)
        else:
            yield from ("--ro-bind", path, path)
    for secret in (path.resolve() for path in view.hidden if path.exists()):
        for folder in shown:
            if secret.is_relative_to(folder.resolve()):
                seen_as = folder / secret.relative_to(folder.resolve())
                empty = ("--size", MB, "--tmpfs") if secret.is_dir() else ("--bind", "/dev/null")
                yield from (*empty, seen_as)


def _own(writable: Sequence[Path], frozen: Path | None) -> Iterator[object]:
    for folder in writable:
        yield from ("--bind", folder, folder)
    if frozen:
        # A mount point cannot be renamed, so no folder on the way can be swapped for a link.
        for parent in reversed(frozen.parents):
            if any(folder in parent.parents for folder in writable):
                yield from ("--bind", parent, parent)
        yield from ("--ro-bind", frozen, frozen)
