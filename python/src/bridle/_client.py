"""Client, which calls a server and needs no program."""

import json
import os
import time
import uuid
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from bridle._command import BridleError
from bridle._run import Result, result_of

_BUSY_OR_AWAY = (429, 502, 503, 504)
_WAIT_SECONDS = 50


class ServerError(BridleError):
    """The server refused a request, with this HTTP status."""

    def __init__(self, status: int, body: bytes) -> None:
        try:
            problem = json.loads(body)
            fields = (f"{e.get('location')}: {e['message']}" for e in problem.get("errors", []))
            detail = "; ".join([problem["detail"], *fields])
        except (ValueError, KeyError, AttributeError):  # a proxy's reply
            detail = body[:200].decode(errors="replace")
        super().__init__(f"the server answered {status}: {detail}")
        self.status = status


class Client:
    """A `bridle serve`, by default that of $BRIDLE_SERVER, with the key of $BRIDLE_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self.url = (url or os.environ.get("BRIDLE_SERVER") or "http://127.0.0.1:7700").rstrip("/")
        self._token = (token or os.environ.get("BRIDLE_TOKEN", "")).strip()
        if not self.url.startswith(("http://", "https://")):
            raise BridleError(f"the server {self.url!r} is not a URL like http://127.0.0.1:7700")

    def run(self, task: str | None = None, **fields: Any) -> Result:
        """Submit a job and wait for its end."""
        return self.wait(self.submit(task, **fields))

    def submit(
        self, task: str | None = None, *, idempotency_key: str | None = None, **fields: Any
    ) -> str:
        """Queue a job, and return its run's id.

        Each keyword is a field of POST /v1/runs, such as url, schema, vars or recipe_name.
        """
        job = {name: v for name, v in {"task": task, **fields}.items() if v is not None}
        key = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
        return str(json.loads(self._send("POST", "/v1/runs", job, key, retries=4))["run_id"])

    def wait(self, run_id: str) -> Result:
        """Return a run's result once it has ended, even across a restart of the server."""
        while True:
            raw = json.loads(self._send("GET", f"{_run(run_id)}?wait={_WAIT_SECONDS}", retries=30))
            if "finished" in raw:
                return result_of(raw)

    def cancel(self, run_id: str) -> None:
        """Ask for a run to stop."""
        self._send("POST", f"{_run(run_id)}/cancel", retries=4)

    def artifact(self, run_id: str, name: str) -> bytes:
        """Download one of a run's files, such as journal.jsonl."""
        return self._send("GET", f"{_run(run_id)}/artifacts/{quote(name)}", retries=4)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """Call any route of /openapi.json, and return its JSON."""
        reply = self._send(method, path, body, retries=4 if method == "GET" else 0)
        return json.loads(reply) if reply else None

    def _send(
        self,
        method: str,
        path: str,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        *,
        retries: int,
    ) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        sent = {"Content-Type": "application/json", **(headers or {})}
        request = Request(self.url + path, data, sent, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        attempt = 0
        while True:
            pause = min(0.1 * 2**attempt, 2.0)
            try:
                with urlopen(request, timeout=2 * _WAIT_SECONDS) as response:
                    return bytes(response.read())
            except HTTPError as refusal:
                with refusal:
                    if attempt == retries or refusal.code not in _BUSY_OR_AWAY:
                        raise ServerError(refusal.code, refusal.read()) from None
                if (after := refusal.headers.get("Retry-After", "")).isdecimal():
                    pause = int(after)
            except (OSError, HTTPException) as error:
                if attempt == retries:
                    raise BridleError(f"cannot reach {self.url}: {error}") from error
            time.sleep(pause)
            attempt += 1


def _run(run_id: str) -> str:
    return f"/v1/runs/{quote(run_id, safe='')}"
