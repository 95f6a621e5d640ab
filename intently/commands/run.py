from pathlib import Path
from typing import Annotated

import typer

import intently
from intently.commands._shared import (
    Config,
    Json,
    JUnit,
    Out,
    Paths,
    Shard,
    Url,
    finish,
    out_folder,
    run_async,
)


def command(
    paths: Paths = None,
    url: Url = None,
    update: Annotated[
        bool, typer.Option("--update", help="Also rewrite locks that healed.")
    ] = False,
    frozen: Annotated[bool, typer.Option("--frozen", help="Write no lock.")] = False,
    tag: Annotated[
        list[str] | None,
        typer.Option("--tag", metavar="TAG", help="Only tests with this tag. Repeatable."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only tests whose name has this text.")
    ] = None,
    shard: Shard = None,
    last_failed: Annotated[
        bool, typer.Option("--last-failed", help="Only tests that failed in the last run.")
    ] = False,
    save_times: Annotated[
        bool, typer.Option("--save-times", help="Record the tests' times, which balance shards.")
    ] = False,
    repeat: Annotated[
        int, typer.Option(min=1, metavar="N", help="Run N times, to find flaky tests.")
    ] = 1,
    workers: Annotated[
        int | None, typer.Option(min=1, max=64, metavar="N", help="Tests at a time.")
    ] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Keep a trace of each test.")] = False,
    headed: Annotated[
        bool, typer.Option("--headed", help="Show the browser, and pause at a failing step.")
    ] = False,
    config: Config = None,
    json: Json = None,
    junit: JUnit = None,
    out: Out = None,
) -> None:
    """Run tests, and lock the steps that are new."""
    import asyncio

    from runner.browser.driver import started_ahead

    async def work() -> tuple["intently.Result", Path]:
        async with started_ahead():  # while the runner is imported, which takes as long
            run = await asyncio.to_thread(lambda: intently.run)
            from runner.report.terminal import Progress

            folder = out_folder(out, config)
            result = await run(
                *paths or (),
                url=url,
                update=update,
                frozen=frozen,
                tags=tag or (),
                name=name,
                shard=shard,
                last_failed=last_failed,
                save_times=save_times,
                repeat=repeat,
                workers=workers,
                trace=trace,
                headed=headed,
                config=config,
                out=folder,
                progress=Progress(),
            )
            return result, folder

    finish(*run_async(work()), json, junit, config)
