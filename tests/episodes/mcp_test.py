"""`hone mcp` and `hone run --agent`, with the official SDK's client."""

import json
import shlex
import subprocess
import sys
import unittest
from pathlib import Path

from common import HONE, ROOT, Workspace

from mcp import Client, MCPError, StdioServerParameters

KERNEL = (ROOT / "tests/candidates/repeats.cu").read_text()
EPISODE_TOOLS = ["read", "edit", "compile", "check", "time", "profile", "learn", "finish"]
FASTER = ("edit", {"search": "kRepeats = 256;", "replace": "kRepeats = 1;"})
FINISH = ("finish", {"idea": "once is enough"})


def square(**settings):
    space = Workspace().share_cache()
    (space.path / "slow.cu").write_text(KERNEL.replace("kRepeats = 1", "kRepeats = 256"))
    space.configure(problem=str(ROOT / "tests/problems/square"), evaluator="emulator", start=["slow.cu"], **settings)
    return space


class Server(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        self.space = square()

    def connect(self, mode="auto"):
        return Client(StdioServerParameters(command=HONE, args=["mcp"], cwd=self.space.path), mode=mode)

    async def expect(self, client, call, text, error=False):
        result = await client.call_tool(*call)
        self.assertIn(text, result.content[0].text)
        self.assertEqual(result.is_error, error)

    async def test_a_client_wins_and_looks_back(self):
        async with self.connect() as client:
            self.assertEqual(client.protocol_version, "2026-07-28")
            tools = [tool.name for tool in (await client.list_tools()).tools]
            self.assertEqual(tools, [*EPISODE_TOOLS, "start", "history", "best", "replay"])
            await self.expect(client, ("best", {}), "no champions yet")
            await self.expect(client, ("start", {"shape": "7x7"}), "2x12", error=True)
            await self.expect(client, ("start", {}), "the square of each matrix")
            await self.expect(client, ("edit", {"serch": "x"}), "search", error=True)
            with self.assertRaisesRegex(MCPError, "unknown tool"):
                await client.call_tool("shell", {})
            await self.expect(client, FASTER, "Done.")
            await self.expect(client, ("time", {}), "times the champion's speed")
            await self.expect(client, FINISH, "promoted")
            await self.expect(client, ("history", {}), "once is enough")
            await self.expect(client, ("best", {}), "#2")
            await self.expect(client, ("replay", {}), "2x12")

    async def test_an_older_client_goes_on_with_an_episode_after_a_restart(self):
        async with self.connect("legacy") as client:
            self.assertEqual(client.protocol_version, "2025-11-25")
            await self.expect(client, FASTER, "Episode 1")
        async with self.connect("legacy") as client:
            await self.expect(client, ("start", {"episode": 1}), "Your calls so far")
            await self.expect(client, FINISH, "promoted")

    def test_lines_that_are_no_requests_get_errors_and_the_server_goes_on(self):
        lines = [
            b"{oops",
            b"\xff\xfe",
            b"[]",
            b"[" * 100_000,
            b'{"id": 1, "method": "nothing"}',
            b'{"id": 2, "method": "ping"}',
        ]
        served = subprocess.run([HONE, "mcp"], cwd=self.space.path, input=b"\r\n".join(lines), capture_output=True)
        codes = [json.loads(line).get("error", {}).get("code") for line in served.stdout.splitlines()]
        self.assertEqual(codes, [-32700, -32700, -32600, -32700, -32601, None])
        self.assertEqual(served.returncode, 0)


class Agent(unittest.TestCase):
    def run_agent(self, space, calls):
        (space.path / "calls.json").write_text(json.dumps(calls))
        words = [sys.executable, Path(__file__).with_name("agent.py"), space.path / "seen", space.path / "calls.json"]
        run = space.hone("run", "--agent", shlex.join(map(str, words)), "--attempts", "1")
        return run["outcomes"], json.loads((space.path / "seen").read_text())

    def test_it_wins_with_only_the_prompt_and_the_tools(self):
        space = square()
        outcomes, seen = self.run_agent(space, [("read", {"attempt": 1}), FASTER, ("time", {}), FINISH, ("read", {})])
        self.assertEqual(outcomes, {"promoted": 1})
        self.assertEqual(seen["tools"], EPISODE_TOOLS)
        self.assertIn("cannot be read", seen["results"][0])
        self.assertIn("is over", seen["results"][-1])
        self.assertEqual(set(seen["files"]), {"PROMPT.md", ".mcp.json"})
        self.assertIn("kRepeats = 256;", seen["prompt"])
        for hidden in (str(space.path), "hone.db", "HONE_CHECK", "tests/problems/square"):
            self.assertNotIn(hidden, json.dumps(seen))
        self.assertFalse(Path(seen["folder"]).exists())

    def test_its_limit_holds_and_its_draft_is_judged_without_finish(self):
        space = square(episode={"calls": 1})
        outcomes, seen = self.run_agent(space, [FASTER, ("time", {})])
        self.assertIn("No calls are left", seen["results"][1])
        self.assertEqual(outcomes, {"promoted": 1})

    def test_one_that_cannot_start_or_be_billed_is_named(self):
        space = square()
        for flags, cause in (["./absent", "--attempts", "3"], "absent"), (["true", "--usd", "5"], "what it spends"):
            run = subprocess.run([HONE, "run", "--agent", *flags], cwd=space.path, capture_output=True, text=True)
            self.assertNotEqual(run.returncode, 0)
            self.assertIn(cause, run.stdout + run.stderr)
