"""A site and a model on loopback. The program, its sandbox and the browser are real."""

import json
import os
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pytest


@dataclass
class Site:
    url: str = ""
    status: str = "已发货"
    model_calls: int = 0


def decide(request: str, status: str) -> dict[str, Any]:
    """Answer as a model would: only the system prompt tells the kinds of request apart."""
    quote = f"Status {status}"
    if "You write the expectation" in request:
        return {"expectation": "The order's status is shown."}
    if "You check whether a statement" in request:
        return {"quotes": [quote], "holds": True, "reason": "It is shown."}
    done = {"success": True, "answer": status, "data": {"status": status}, "evidence": [quote]}
    return {"actions": [{"action": "done", **done}]}


@pytest.fixture
def site(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Site]:
    state = Site()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.reply("text/html", f"<h1>Order PO-1</h1><dl><dt>Status<dd>{state.status}</dl>")

        def do_POST(self) -> None:
            state.model_calls += 1
            request = self.rfile.read(int(self.headers["Content-Length"])).decode()
            message = {"role": "assistant", "content": json.dumps(decide(request, state.status))}
            choices = [{"message": message, "finish_reason": "stop"}]
            usage = {"prompt_tokens": 100, "completion_tokens": 10}
            self.reply("application/json", json.dumps({"choices": choices, "usage": usage}))

        def reply(self, kind: str, text: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("BRIDLE_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("BRIDLE_MODEL", "openai/script")
        monkeypatch.setenv("OPENAI_BASE_URL", state.url)
        monkeypatch.setenv("OPENAI_API_KEY", "not-checked")
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield state
        server.shutdown()


@pytest.fixture
def server(site: Site, monkeypatch: pytest.MonkeyPatch) -> Iterator[str]:
    """The URL of a `bridle serve` whose runs and webhooks can reach nothing but the site."""
    monkeypatch.setenv("BRIDLE_TOKEN", "first-token")
    program = os.environ.get("BRIDLE_BINARY", "bridle")
    flags = ["--listen=127.0.0.1:0", "--pool=0,1", f"--allow={site.url.removeprefix('http://')}"]
    with subprocess.Popen([program, "serve", *flags], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()
