"""Schemathesis against the server's OpenAPI document. BRIDLE_EXAMPLES=100 makes it thorough."""

import os
import subprocess
import sys
from pathlib import Path

from conftest import Site

import bridle

CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance,ignored_auth"


def test_no_request_causes_a_server_error(site: Site, server: str, tmp_path: Path) -> None:
    client = bridle.Client(server)
    run_id = client.run("Find the status", url=site.url).run_id  # for the routes that need one
    (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.run_id" = "{run_id}"\n')
    examples = os.environ.get("BRIDLE_EXAMPLES")
    flags = [
        f"--header=Authorization: Bearer {os.environ['BRIDLE_TOKEN']}",
        f"--checks={CHECKS}",
        f"--phases={'coverage,fuzzing,stateful' if examples else 'fuzzing'}",
        f"--max-examples={examples or 5}",
        "--exclude-operation-id=revokeKey",  # it would revoke the key in use
        "--suppress-health-check=all",
        "--warnings=off",
    ]
    program = Path(sys.executable).with_name("schemathesis")
    subprocess.run([program, "run", f"{server}/openapi.json", *flags], cwd=tmp_path, check=True)
    assert client.call("GET", "/readyz") == {"status": "ok"}
