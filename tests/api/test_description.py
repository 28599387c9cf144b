"""The API is as its OpenAPI description, its page and its manual say."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from campaigns.models import Placement
from tests.browser import chromium, faults, log_in
from tests.factories import add_picture, armed, image_bytes
from tests.processes import ROOT, program

CHECKS = ",".join(
    [
        "not_a_server_error",
        *(f"{what}_conformance" for what in ("status_code", "content_type", "response_schema")),
    ]
)


def test_the_manuals_examples_run_and_can_be_run_again(live_server, chief, account, tmp_path):
    program("jq"), program("curl")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    (tmp_path / "sea.png").write_bytes(image_bytes())
    env = {"PATH": os.environ["PATH"], "API": f"{live_server.url}/api/v1", "TOKEN": chief.token}
    for script in ("".join(blocks), blocks[0]):
        command = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    placement = Placement.objects.get()
    assert (placement.state, str(placement.when)) == ("scheduled", "2099-03-02 10:00 Europe/Berlin")
    assert placement.frozen.pictures[0].alt == "A grey sea"


def test_schemathesis_finds_nothing(live_server, chief, placement, tmp_path):
    """SCHEMATHESIS_EXAMPLES=100 and --timeout=0 make a long run of it."""
    rows = {
        n: getattr(placement, f"{n}_id") for n in ("release", "rendering", "sequence", "account")
    }
    rows |= {"placement": str(placement.key), "media": add_picture(placement.release).asset_id}
    armed(placement.account)
    hooks = {"SCHEMATHESIS_HOOKS": str(ROOT / "tests/api/fuzzing.py"), "ROWS": json.dumps(rows)}
    examples = os.environ.get("SCHEMATHESIS_EXAMPLES")
    done = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{live_server.url}/api/v1/openapi.json", "--seed=7", f"--checks={CHECKS}"),
            *([] if examples else ["--phases=fuzzing"]),
            f"--max-examples={examples or 3}",
            f"--header=Authorization: Bearer {chief.token}",
            "--suppress-health-check=all",
        ],
        cwd=tmp_path,
        env=os.environ | hooks,
        capture_output=True,
        text=True,
    )
    print(done.stdout)
    assert done.returncode == 0, done.stderr


@pytest.mark.browser
def test_a_token_is_made_and_tried_in_a_browser_under_the_csp(live_server, editor, account):
    errors = []
    with chromium() as browser:
        page = log_in(browser, live_server.url, "editor", errors)
        page.goto(f"{live_server.url}/admin/publishing/token/")
        page.get_by_label("What is it for?").fill("Trying it")
        assert faults(page) == []
        page.get_by_role("button", name="Make the token").click()
        secret = page.get_by_label("Your new token").input_value()
        page.get_by_role("link", name="What the API offers").click()
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".modal-ux input").fill(secret)
        page.locator(".modal-ux .authorize").click()
        page.locator(".close-modal").click()
        page.get_by_text("List the accounts.").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("news-mastodon")
    assert errors == []


def test_commands_and_workers_do_not_load_it(processes):
    script = "import sys, config.urls; print({'ninja', 'pydantic', 'mcp'} & set(sys.modules))"
    assert processes.succeed("shell", "-v0", "-c", script).strip() == "set()"
