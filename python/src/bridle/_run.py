"""run(), and its result."""

import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict

from bridle._command import Option, call, flags

Status = Literal[
    "succeeded",
    "failed",
    "blocked",
    "needs_approval",
    "needs_human",
    "outcome_unknown",
    "limit",
    "error",
    "cancelled",
]


class Quote(TypedDict):
    quote: str
    url: str
    step: int


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class Failure(TypedDict):
    kind: Literal["locator", "login", "model", "no_data", "policy", "environment"]
    message: str


@dataclass(frozen=True)
class Result:
    """How a run ended. It is true only if the run succeeded."""

    status: Status
    error: Failure | None
    answer: str
    data: Any
    evidence: list[Quote]
    steps: int
    usage: Usage
    run_id: str
    dir: Path
    raw: dict[str, Any] = field(repr=False)
    """All of the result, as `bridle run --json` prints it."""

    def __bool__(self) -> bool:
        return self.status == "succeeded"


def run(
    task: str,
    *,
    url: str | None = None,
    schema: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    vars: Mapping[str, str] | None = None,
    **options: Option,
) -> Result:
    """Do a task, as `bridle run` does.

    schema is a JSON Schema, or the path of one. Any other keyword is a flag of that command,
    such as model="openai/NAME", max_steps=10 or secret=["PASSWORD@portal.example.com"].

    However a run ends, the result says how. BridleError means that there is no result.
    """
    with tempfile.TemporaryDirectory(prefix="bridle-") as folder:
        if isinstance(schema, Mapping):
            path = Path(folder, "schema.json")
            path.write_text(json.dumps(schema), encoding="utf-8")
            schema = path
        given = flags({"url": url, "schema": schema, "var": vars, **options})
        return result_of(call("run", "-", "--json", "--quiet", *given, stdin=task))


def result_of(raw: dict[str, Any]) -> Result:
    return Result(
        status=raw["status"],
        error=raw["error"],
        answer=raw["answer"],
        data=raw["data"],
        evidence=raw["evidence"],
        steps=raw["steps"],
        usage=raw["usage"],
        run_id=raw["run_id"],
        dir=Path(raw["dir"]),
        raw=raw,
    )
