"""A real Mailpit that demands TLS and a login, and a relay in front of it that loses a reply."""

import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager

from tests.real.servers import INSTALLED, Server, call, free_ports


class Mailpit(Server):
    install_steps = ("mailpit",)
    health_path = "/readyz"
    password = "pässword"

    def __init__(self, folder, tls):
        """`tls` is "starttls", "tls" (from the first byte) or None."""
        super().__init__(folder)
        self.tls, self.certificate = tls, self.folder / "certificate.pem"

    def prepare(self):
        port, self.smtp_port = free_ports(2)
        self.url = f"http://127.0.0.1:{port}"
        (self.folder / "logins").write_text(f"desk:{self.password}\n", encoding="utf-8")
        options = (
            f"--listen 127.0.0.1:{port} --smtp 127.0.0.1:{self.smtp_port} --database mail.db "
            "--disable-version-check --smtp-disable-rdns --smtp-auth-file logins "
        )
        if self.tls:
            request = (
                "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=mailpit -addext "
                "subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
            )
            subprocess.run(request.split(), cwd=self.folder, check=True, capture_output=True)
            options += "--smtp-tls-cert certificate.pem --smtp-tls-key key.pem "
        options += f"--smtp-require-{self.tls}" if self.tls else "--smtp-auth-allow-insecure"
        return [INSTALLED / "mailpit" / "bin" / "mailpit", *options.split()], {}

    def add_account(self, port=None):
        scheme = "smtps" if self.tls == "tls" else "smtp"
        return {
            "server": f"{scheme}://127.0.0.1:{port or self.smtp_port}",
            "username": "desk",
            "password": self.password,
            "from_address": "desk@example.test",
            "from_name": "The Désk",
            "list_address": "readers@example.test",
        }

    def messages(self):
        listed = call("GET", f"{self.url}/api/v1/messages").json()["messages"]
        return [call("GET", f"{self.url}/api/v1/message/{m['ID']}").json() for m in listed]


@contextmanager
def losing_the_reply(port):
    """A port that leads to that one, and cuts the line in place of the answer to a message."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                other = {self.request: upstream, upstream: self.request}
                while True:
                    source = select.select(list(other), [], [])[0][0]
                    data = source.recv(65536)
                    if not data or (source is upstream and b"queued" in data):
                        return
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()
