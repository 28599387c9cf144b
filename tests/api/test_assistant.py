import asyncio
import sys

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone
from mcp import Client, StdioServerParameters

from campaigns.models import Placement, Sequence
from publishing.api.assistant import server_build
from publishing.models.api import Token
from tests.api.calling import NINE, Caller
from tests.factories import arm, fresh
from tests.processes import ROOT


def revoke():
    Token.objects.update(revoked_at=timezone.now())
    connection.close()


def test_an_assistant_reads_drafts_and_submits_but_cannot_arm(processes, chief, placement):
    arm(placement)
    server = StdioServerParameters(
        command=sys.executable,
        args=[str(ROOT / "manage.py"), "mcp"],
        env=processes.env | {"ONCEWARD_TOKEN": chief.token},
    )

    async def converse():
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            calendar = await call("placements_list", query={"since": "2099-01-01T00:00:00Z"})
            assert [each["key"] for each in calendar["items"]] == [str(placement.key)]
            (account,) = (await call("accounts_list"))["items"]
            body = {"title": "Salt", "url": "https://example.org/salt"}
            release = await call("release_create", body=body, idempotency_key="r")
            sequence = await call("sequence_create", body={"name": "Salt"}, idempotency_key="s")
            body = {"release": release["id"], "sequence": sequence["id"], "account": account["id"]}
            body |= {"text": "Salt roads", "time": NINE | {"zone": "Berlin"}}
            refused = await call("placement_create", body=body, idempotency_key="p")
            assert "time.zone: Unknown time zone" in refused
            for _ in range(2):
                await call("placement_create", body=body | {"time": NINE}, idempotency_key="p")
            review = await call("review_get", id=sequence["id"])
            assert review["items"][0]["content"]["parts"] == ["Salt roads"]
            assert (await call("sequence_submit", id=sequence["id"]))["status"] == "submitted"

            body = {"fingerprint": review["fingerprint"]}
            assert "Unknown tool" in await call("sequence_arm", id=sequence["id"], body=body)
            await call("placement_move", key=str(placement.key), body={"time": NINE})
            await asyncio.to_thread(revoke)
            assert "revoked" in await call("accounts_list")

    asyncio.run(converse())
    assert fresh(placement).local_time == "2099-03-02T09:00:00"
    assert [each.state for each in Placement.objects.all()] == ["draft", "draft"]
    assert Sequence.objects.waiting().filter(name="Salt").exists()


def test_a_token_that_only_reads_is_offered_only_reading(approver):
    tools = asyncio.run(server_build(Caller(approver, "read", "arm").token).list_tools())
    assert {tool.annotations.read_only_hint for tool in tools} == {True}


def test_it_says_what_it_lacks(db, monkeypatch):
    with pytest.raises(CommandError, match="Set ONCEWARD_TOKEN"):
        call_command("mcp")
    monkeypatch.setenv("ONCEWARD_TOKEN", "onceward_mistyped")
    with pytest.raises(CommandError, match="not known"):
        call_command("mcp")
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(CommandError, match="pip install"):
        call_command("mcp")
