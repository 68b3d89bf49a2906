"""The official MCP client does the portal's task through `bridle mcp`, with no model."""

import asyncio
import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from mcp import Client, StdioServerParameters, types

BRIDLE = os.environ.get("BRIDLE_BINARY", "bridle")
PASSWORD = "quayside-4821"


@pytest.fixture
def portal() -> Iterator[str]:
    """Serve the demo portal, and give its host."""
    command = [BRIDLE, "demo", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        assert demo.stdout
        yield re.findall(r"127\.0\.0\.1:\d+", demo.stdout.readline())[0]
        demo.terminate()


class Model:
    """Calls tools, and knows only their replies."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.replies = ""

    async def call(self, tool: str, /, **arguments: Any) -> str:
        result = await self.client.call_tool(tool, arguments)
        text = "".join(part.text for part in result.content if isinstance(part, types.TextContent))
        assert not result.is_error, text
        self.replies += text
        return text

    async def on(self, control: str, tool: str, **arguments: Any) -> str:
        latest = re.findall(r"\[(\d+)\] " + re.escape(control), self.replies)[-1]
        return await self.call(tool, id=int(latest), **arguments)


def test_portal(portal: str, tmp_path: Path) -> None:
    env = {"BRIDLE_HOME": str(tmp_path), "PASSWORD": PASSWORD}
    env |= {name: os.environ[name] for name in ["BRIDLE_BROWSER"] if name in os.environ}
    secret = ["--secret", f"PASSWORD@{portal}"]
    questions: list[str] = []

    async def person(context: Any, params: types.ElicitRequestParams) -> types.ElicitResult:
        questions.append(params.message)
        return types.ElicitResult(action="accept", content={"approve": True})

    async def work() -> None:
        server = StdioServerParameters(command=BRIDLE, args=["mcp", *secret], env=env)
        async with Client(server, elicitation_callback=person) as client:
            model = Model(client)
            await model.call("navigate", url=f"http://{portal}/orders")
            await model.on('textbox "Username"', "fill", text="buyer")
            await model.on('textbox "Password"', "fill", text="{{PASSWORD}}")
            await model.on('button "Sign in"', "click")
            await model.on('button "Got it"', "click")
            await model.on('textbox "Order ID"', "fill", text="PO-2026-1002")
            await model.on('button "Search"', "click")
            assert "| Status | Blocked |" in await model.on('link "Details"', "click")
            await model.call(
                "save_recipe",
                name="status",
                task="Sign in as buyer, and find the status of {{order}}",
                vars={"order": "PO-2026-1002"},
                data={"status": "Blocked"},
                evidence=["Status | Blocked"],
            )
            assert not questions
            assert "was approved" in await model.on('button "Pay invoice"', "click")
            assert len(questions) == 1
            assert "/pay" in questions[0]
            assert PASSWORD not in model.replies

    asyncio.run(work())

    def bridle(*args: str | Path) -> str:
        return subprocess.check_output([BRIDLE, *args], env=os.environ | env, text=True)

    (run,) = (tmp_path / "runs").iterdir()
    bridle("verify", run)
    recipe = tmp_path / "recipes" / "status.yaml"
    replayed = bridle("replay", recipe, "--var", "order=PO-2026-1001", "--json", *secret)
    assert json.loads(replayed)["data"] == {"status": "Shipped"}
