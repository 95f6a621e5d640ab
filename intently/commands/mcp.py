from intently.commands._shared import Config, run_async


def command(config: Config = None) -> None:
    """Serve a coding agent's tools over MCP, on standard input and output."""
    from intently.mcp.server import serve

    run_async(serve(config))
