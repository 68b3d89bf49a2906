import pytest
from conftest import Site

import bridle


def test_a_server_does_a_task_once_and_replays_it(site: Site, server: str) -> None:
    client = bridle.Client(server)
    first = client.submit("查询状态", url=site.url, idempotency_key="order-1")
    result = client.run("查询状态", url=site.url, idempotency_key="order-1")
    assert (result.run_id, result.data) == (first, {"status": "已发货"})
    assert "查询状态" in client.artifact(first, "journal.jsonl").decode()

    client.call("PUT", "/v1/recipes/status", {"run_id": first})
    site.status = "已签收"
    assert client.run(recipe_name="status").data == {"status": "已签收"}
    assert site.model_calls == 1


def test_a_refusal_has_its_status_and_cause(server: str) -> None:
    with pytest.raises(bridle.ServerError, match="tusk") as refusal:
        bridle.Client(server).submit(tusk="Find the status")
    assert refusal.value.status == 422
    with pytest.raises(bridle.ServerError, match="401: the token is wrong"):
        bridle.Client(server, "another").call("GET", "/v1/runs")
