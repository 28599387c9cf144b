"""What a newcomer does: `make demo`, or pip."""

import re
import shutil
import signal
import site
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from tests.processes import ROOT, clean_environment, free_port, wait_for


def get(url):
    try:
        return requests.get(url, timeout=10).text
    except requests.ConnectionError:
        return ""


def checkout_in(folder):
    ignore = shutil.ignore_patterns(".*", "__pycache__", "tests")
    return shutil.copytree(ROOT, folder / "checkout", ignore=ignore)


def test_the_demo_publishes_and_a_second_run_duplicates_nothing(processes, tmp_path):
    checkout, real_home = checkout_in(tmp_path), tmp_path / "real"
    (checkout / ".venv").symlink_to(sys.prefix)
    port, sandbox_port = free_port(), free_port()
    make = [
        "make",
        "demo",
        f"PORT={port}",
        f"SANDBOX_PORT={sandbox_port}",
        "-o",
        ".venv/has-product",
    ]
    env = {**processes.env, "ONCEWARD_HOME": str(real_home)}

    def timeline():
        return get(f"http://127.0.0.1:{sandbox_port}/")

    def stop(demo):
        demo.send_signal(signal.SIGTERM)
        demo.wait(30)

    demo = processes.spawn(make, env, cwd=checkout)
    wait_for(lambda: "the shore has to catch it up" in timeline(), seconds=60)
    password = re.search(r"Password +(\w+)", processes.output())[1]
    browser, login = requests.Session(), f"http://127.0.0.1:{port}/admin/login/"
    browser.get(login)
    form = {"username": "approver", "password": password}
    home = browser.post(login, {**form, "csrfmiddlewaretoken": browser.cookies["csrftoken"]})
    assert "Salt roads: launch" in home.text
    browser.close()
    stop(demo)

    demo = processes.spawn(make, env, cwd=checkout)
    wait_for(lambda: '"ok": true' in get(f"http://127.0.0.1:{port}/health") and timeline())
    assert timeline().count("Why is the sea always late?") == 1
    stop(demo)
    records = processes.succeed(
        "export_ledger", ONCEWARD_HOME=str(checkout / ".demo"), DATABASE_URL=""
    )
    assert len(records.splitlines()) == 21
    assert not real_home.exists()
    assert processes.succeed("export_ledger") == ""


def test_the_wheel_serves_its_pages_outside_the_checkout(processes, tmp_path):
    target, home = tmp_path / "site", tmp_path / "home"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-index", "--target", target, checkout_in(tmp_path)], check=True)
    # -S leaves out the editable install of this checkout, but not the libraries.
    path = ":".join([str(target), *site.getsitepackages()])
    env = {**clean_environment(), "ONCEWARD_HOME": str(home), "PYTHONPATH": path}
    onceward, port = [sys.executable, "-S", target / "bin/onceward"], free_port()

    subprocess.run([*onceward, "migrate", "-v0"], env=env, cwd=tmp_path, check=True)
    processes.spawn([*onceward, "serve", "--port", port], env, cwd=tmp_path)
    page = wait_for(lambda: get(f"http://127.0.0.1:{port}/"))
    assert "Onceward" in page
    for stylesheet in re.findall(r'href="(/static/[^"]+)"', page):
        assert requests.get(f"http://127.0.0.1:{port}{stylesheet}", timeout=10).ok
    assert "sandbox" not in processes.output()
    for name in ("secret-key", "credential-key", "onceward.sqlite3"):
        assert stat.S_IMODE(Path(home, name).stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("url", "command", "words"),
    [
        ("postgres://u:hunter2/x@127.0.0.1:{port}/x", "migrate", "percent-encoded"),
        ('"postgres://u:hunter2@127.0.0.1:{port}/x"', "migrate", "must start with"),
        ("postgres://u:hunter2@127.0.0.1:{port}/x", "migrate", "could not be used"),
        ("sqlite:///{folder}/new.sqlite3", "changepassword", "onceward migrate"),
    ],
)
def test_a_wrong_database_gets_a_message_without_the_password(
    processes, tmp_path, url, command, words
):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = url.format(port=closed.getsockname()[1], folder=tmp_path)
        result = processes.run(command, DATABASE_URL=url)
    assert (result.returncode, words in result.stderr) == (1, True)
    assert "hunter2" not in result.stderr
    assert "Traceback" not in result.stderr
