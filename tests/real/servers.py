"""Real servers, as install.sh leaves them, each run on loopback from a scratch folder."""

import base64
import json
import os
import re
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import requests

HERE = Path(__file__).resolve().parent
INSTALLED = Path(os.environ.get("REAL_SERVERS") or HERE.parent.parent / ".real").resolve()
START_SECONDS = 90


class NotInstalledError(Exception):
    pass


def free_ports(count):
    # Held open together, so that no two are the same.
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def call(method, url, token=None, **options):
    with requests.Session() as session:
        session.trust_env = False  # A proxy from the environment has no business on loopback.
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        reply = session.request(method, url, headers=headers, timeout=30, **options)
    if not reply.ok:
        raise requests.HTTPError(f"{method} {url} gave {reply.status_code}: {reply.text[:300]}")
    return reply


class Server:
    """A context manager around one server process."""

    install_steps: tuple[str, ...]
    health_path: str

    def __init__(self, folder):
        self.folder = Path(folder)
        self.log = self.folder / "server.log"
        if not all((INSTALLED / f"{step}.done").exists() for step in self.install_steps):
            raise NotInstalledError(
                f"{type(self).__name__} is not installed in {INSTALLED}. Run `make test-real`."
            )

    def prepare(self):
        """Set `url`, and return the command and the whole environment to run it in."""
        raise NotImplementedError

    def __enter__(self):
        command, env = self.prepare()
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                command, env=env, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            self._wait_until_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        # Its data is thrown away, so there is nothing to shut down gently for.
        self.process.kill()
        self.process.wait()

    def _wait_until_up(self):
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                call("GET", self.url + self.health_path)
            except requests.RequestException:
                time.sleep(0.05)
            else:
                return
        log = self.log.read_text(errors="replace")[-2000:]
        raise RuntimeError(f"{type(self).__name__} did not start. Its log ends:\n{log}")


class Snac(Server):
    """snac2, which speaks the Mastodon API."""

    install_steps = ("snac",)
    health_path = "/api/v1/instance"
    program = INSTALLED / "snac" / "snac"

    def prepare(self):
        [port] = free_ports(1)
        self.url = f"http://127.0.0.1:{port}"
        self.data = self.folder / "data"
        self.passwords = {}
        # It asks for an address, a port, a host name, a URL prefix and an admin's email.
        self._run("init", self.data, answers=f"127.0.0.1\n{port}\n127.0.0.1:{port}\n\n\n")
        config = self.data / "server.json"
        changes = {"protocol": "http", "num_threads": 8, "disable_email_notifications": True}
        config.write_text(json.dumps(json.loads(config.read_text()) | changes))
        # snac looks up any remote user that a post mentions. As its own proxy, it sends
        # those requests nowhere else.
        return [self.program, "httpd", self.data], {"all_proxy": self.url}

    def _run(self, *arguments, answers=""):
        return subprocess.run(
            [self.program, *arguments], input=answers, text=True, capture_output=True, check=True
        ).stdout

    def add_account(self):
        name = f"user{secrets.token_hex(4)}"
        password = re.search(r"User password is (\S+)", self._run("adduser", self.data, name))[1]
        self.passwords[name] = password
        login = {"login": name, "passwd": password}
        page = call("POST", f"{self.url}/oauth/x-snac-get-token", data=login).text
        return {"server": self.url, "access_token": re.search(r"[0-9a-f]{32}", page)[0]}

    def posts(self, settings):
        """The account's statuses, oldest first, read directly even if `server` is a proxy."""
        token = settings["access_token"]
        api = f"{self.url}/api/v1"
        account = call("GET", f"{api}/accounts/verify_credentials", token).json()["id"]
        # The account's own timeline leaves out private posts, and all but the newest 256.
        home = call("GET", f"{api}/timelines/home", token, params={"limit": 1_000_000}).json()
        return [status for status in reversed(home) if status["account"]["id"] == account]


class Pds(Server):
    """Bluesky's PDS, with a PLC directory of its own and no AppView or crawler."""

    install_steps = ("node", "pds", "sqlite")
    health_path = "/xrpc/_health"

    def prepare(self):
        port, plc_port = free_ports(2)
        self.url = f"http://127.0.0.1:{port}"
        # Main passwords by handle, which revoking an app password takes.
        self.passwords = {}
        env = {
            "PDS_HOSTNAME": "localhost",
            "PDS_PORT": str(port),
            # Without this it would register each account in the public directory.
            "PDS_DID_PLC_URL": f"http://127.0.0.1:{plc_port}",
            "PDS_DATA_DIRECTORY": str(self.folder),
            "PDS_BLOBSTORE_DISK_LOCATION": str(self.folder / "blobs"),
            "PDS_DEV_MODE": "true",
            "PDS_INVITE_REQUIRED": "false",
            "PDS_JWT_SECRET": secrets.token_hex(16),
            "PDS_ADMIN_PASSWORD": secrets.token_hex(16),
            "PDS_PLC_ROTATION_KEY_K256_PRIVATE_KEY_HEX": secrets.token_hex(32),
        }
        return [INSTALLED / "node" / "bin" / "node", HERE / "pds.mjs", INSTALLED / "pds"], env

    def _xrpc(self, method, name, token=None, **options):
        return call(method, f"{self.url}/xrpc/com.atproto.{name}", token, **options).json()

    def add_account(self):
        name = f"user{secrets.token_hex(4)}"
        handle = f"{name}.test"
        password = self.passwords[handle] = secrets.token_hex(8)
        account = {"handle": handle, "email": f"{name}@example.test", "password": password}
        token = self._xrpc("POST", "server.createAccount", json=account)["accessJwt"]
        made = self._xrpc("POST", "server.createAppPassword", token, json={"name": "onceward"})
        return {"server": self.url, "handle": handle, "app_password": made["password"]}

    def posts(self, settings):
        """The account's posts as `{uri, cid, value}`, in the order of their time-based keys."""
        query = {
            "repo": settings["handle"],
            "collection": "app.bsky.feed.post",
            "reverse": "true",
            "limit": 100,
        }
        records = []
        while (page := self._xrpc("GET", "repo.listRecords", params=query))["records"]:
            records += page["records"]
            if "cursor" not in page:
                break
            query["cursor"] = page["cursor"]
        return records


class Synapse(Server):
    """A Matrix homeserver that talks to no other."""

    install_steps = ("synapse",)
    health_path = "/health"

    def prepare(self):
        [port] = free_ports(1)
        self.url = f"http://127.0.0.1:{port}"
        listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"]}
        unlimited = {"per_second": 1000, "burst_count": 1000}
        config = {
            "server_name": "localhost",
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
            "signing_key": f"ed25519 a_test {base64.b64encode(secrets.token_bytes(32)).decode()}",
            "macaroon_secret_key": secrets.token_hex(16),
            "report_stats": False,
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "bcrypt_rounds": 4,
            # The limit on messages stays, so that a burst meets a real 429.
            "rc_registration": unlimited,
            "rc_login": {"address": unlimited, "account": unlimited},
        }
        (self.folder / "config.yaml").write_text(json.dumps(config))
        python = INSTALLED / "synapse" / "bin" / "python"
        return [python, "-m", "synapse.app.homeserver", "-c", "config.yaml"], {}

    def ask(self, method, path, settings, **options):
        """`{room}` in the path stands for the account's room."""
        path = path.replace("{room}", f"rooms/{quote(settings.get('room', ''))}")
        url = f"{self.url}/_matrix/client/{path}"
        return call(method, url, settings.get("access_token"), **options).json()

    def add_account(self):
        user = {"username": f"user{secrets.token_hex(4)}", "password": "password"}
        login = self.ask("POST", "v3/register", {}, json=user | {"auth": {"type": "m.login.dummy"}})
        settings = {"server": self.url, "access_token": login["access_token"]}
        room = self.ask("POST", "v3/createRoom", settings, json={"preset": "public_chat"})
        return settings | {"room": room["room_id"]}

    def on_another_device(self, settings):
        user = {
            "type": "m.id.user",
            "user": self.ask("GET", "v3/account/whoami", settings)["user_id"],
        }
        login = {"type": "m.login.password", "identifier": user, "password": "password"}
        return settings | {
            "access_token": self.ask("POST", "v3/login", {}, json=login)["access_token"]
        }

    def posts(self, settings):
        """The room's messages, oldest first, without those that are redacted."""
        page = self.ask("GET", "v3/{room}/messages", settings, params={"dir": "f", "limit": 1000})
        return [e for e in page["chunk"] if e["type"] == "m.room.message" and e["content"]]
