"""The tools that judge a project: they do what the commands of the same names do."""

from typing import Annotated

from pydantic import Field

from intently.api.running import choose_tests
from intently.authoring.save import file_for
from intently.mcp.answers import result_text
from intently.mcp.gaps import find_gaps
from intently.mcp.sessions import SessionManager
from runner.locking import write_locks
from runner.report.plain_text import capped
from runner.runner import Options
from runner.suite.files import lock_file
from runner.suite.lint import lint
from runner.suite.loader import load_tests
from triage.change import Change, CheckOptions
from triage.pipeline import check
from triage.selection import kept_map

MOST_LINES = 40
Base = Annotated[str, Field(description="The branch that the change is for, such as `main`.")]
Url = Annotated[str | None, Field(description="An app that already runs, instead of `app.start`.")]


class Judging:
    def __init__(self, sessions: SessionManager) -> None:
        self._sessions = sessions

    async def run(
        self,
        test: Annotated[
            str | list[str] | None,
            Field(description="A test such as `checkout`, a folder, or several. Default: all."),
        ] = None,
        update: Annotated[bool, Field(description="Also rewrite the locks that healed.")] = False,
        url: Url = None,
    ) -> str:
        """Run tests on a fresh copy of the app, and lock their new steps if they pass."""
        project = self._sessions.project()
        names = [test] if isinstance(test, str) else test or []
        paths = [project.root / file_for(project, name, or_folder=True) for name in names]
        loaded = load_tests(project, paths, rebuild_locks=update)
        chosen = choose_tests(project, loaded)
        runner = await self._sessions.runner(project)
        suite = await runner.run(project, chosen, Options(url=url, update=update))
        write_locks(project, suite.locks)
        locks = capped([f"Wrote {lock_file(file)}" for file in suite.locks], MOST_LINES, "")
        return "\n".join(
            [
                result_text(
                    runner.result(suite.tests), self._sessions.scratch, self._sessions.config
                ),
                *locks,
            ]
        )

    async def lint(self) -> str:
        """Validate the settings and every test, with no browser. Use it after editing a file."""
        found = lint(self._sessions.project())
        counts = f"{found.tests} valid, {len(found.errors)} errors, {len(found.warnings)} warnings"
        return "\n".join([counts, *capped([*found.errors, *found.warnings], MOST_LINES, "")])

    async def check(self, base: Base, url: Url = None) -> str:
        """Check the working tree as its pull request will be: run the affected tests, and say of
        each failure whether the product, the test, the data or the infrastructure is to blame,
        with suspect lines and any fix. It changes no file, and can take minutes.
        """
        project = self._sessions.project()
        await self._sessions.end_walk()
        options = CheckOptions(url=url, map_file=kept_map(project.root))
        result = await check(Change.of(project, base), self._sessions.scratch, options)
        return result_text(result, self._sessions.scratch, self._sessions.config)

    async def gaps(
        self,
        base: Annotated[
            str | None, Field(description="Also judge the lines changed since this branch.")
        ] = None,
    ) -> str:
        """Run every test while measuring it, and list what none of them reaches: pages that the app
        links to and, with `base`, changed files and lines.
        """
        project = self._sessions.project()
        tests = choose_tests(project, load_tests(project))
        return await find_gaps(await self._sessions.runner(project), project, tests, base)
