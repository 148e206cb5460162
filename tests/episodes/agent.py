"""A coding agent that follows a script. It notes what it was given, in the file that its first argument names."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters


async def work(calls):
    server = json.loads(Path(os.environ["HONE_MCP_CONFIG"]).read_text())["mcpServers"]["hone"]
    async with Client(StdioServerParameters(**server)) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        return tools, [(await client.call_tool(*call)).content[0].text for call in calls]


tools, results = asyncio.run(work(json.loads(Path(sys.argv[2]).read_text())))
files = {path.name: path.read_text() for path in Path().iterdir()}
seen = {"prompt": sys.stdin.read(), "files": files, "folder": os.getcwd(), "tools": tools, "results": results}
Path(sys.argv[1]).write_text(json.dumps(seen | {"environment": dict(os.environ)}))
