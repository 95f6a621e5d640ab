import os
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

from tests.support.project import INTENTLY


class Agent:
    """Calls the tools of a real `intently mcp`, and keeps all that it was told."""

    def __init__(self, client):
        self.client = client
        self.heard = ""

    async def __call__(self, tool, **arguments):
        return await self._call(tool, arguments, is_error=False)

    async def refused(self, tool, **arguments):
        return await self._call(tool, arguments, is_error=True)

    async def step(self, *steps):
        return await self("step", steps=list(steps))

    async def _call(self, tool, arguments, is_error):
        result = await self.client.call_tool(tool, arguments)
        text = "".join(
            part.text if part.type == "text" else part.mime_type for part in result.content
        )
        assert bool(result.is_error) == is_error, text
        self.heard += text
        return text


@pytest.fixture(autouse=True)
def no_password(monkeypatch):
    """An import names a secret `PASSWORD` only if the developer's shell has none of that name."""
    monkeypatch.delenv("PASSWORD", raising=False)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def connect(monkeypatch):
    # By default the client soon kills a server, which on a busy machine is still stopping its app.
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 120)

    @asynccontextmanager
    async def connected(folder, **env):
        server = StdioServerParameters(
            command=INTENTLY, args=["mcp"], cwd=folder, env=os.environ | env
        )
        async with Client(server) as client:
            yield Agent(client)

    return connected
