"""Which addresses an outbound call may reach."""

import ipaddress
from urllib.parse import urlsplit

from django.conf import settings

from channels.errors import FieldRefused

# IPv6 prefixes that carry an IPv4 address, private ones included, through a translator.
_TRANSLATED = [ipaddress.ip_network(net) for net in ("::/96", "64:ff9b:1::/48", "2002::/16")]
# How a machine that has only IPv6 reaches every IPv4 server.
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# The sandbox's mail server listens this far above its web server.
_SANDBOX_SMTP_OFFSET = 25


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            return is_public(str(ipaddress.IPv4Address(ip.packed[-4:])))
        if ip.is_site_local or any(ip in net for net in _TRANSLATED):
            return False
    return ip.is_global and not ip.is_multicast


def is_sandbox_mail(host: str, port: int) -> bool:
    sandbox = settings.ONCEWARD_SANDBOX_PORT
    return bool(sandbox) and (host, port) == ("127.0.0.1", sandbox + _SANDBOX_SMTP_OFFSET)


def is_listed(host: str, port: int) -> bool:
    host = host.lower().strip("[]")
    names = {host, f"[{host}]", f"{host}:{port}", f"[{host}]:{port}"}
    return not names.isdisjoint(settings.ONCEWARD_PRIVATE_HOSTS) or is_sandbox_mail(host, port)


def server_url(typed: str, field: str = "server") -> str:
    """A base URL that credentials may be sent to, from what a person typed."""
    url = typed.strip().rstrip("/")
    url = url if "://" in url else f"https://{url}"
    try:
        parts = urlsplit(url)
        port = parts.port or 80
        valid = parts.scheme in ("http", "https") and url.isprintable() and " " not in url
    except ValueError:
        valid = False
    # The value is not repeated in these messages: it may hold a password.
    if not valid or not parts.hostname or len(url) > 500:
        raise FieldRefused(field, "This is not a web address such as https://social.example.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise FieldRefused(field, "Give the address alone, with no login, query or fragment.")
    if parts.scheme == "http" and not is_listed(parts.hostname, port):
        raise FieldRefused(
            field,
            f"Use https. Plain http is only for private hosts, and {parts.hostname} is not "
            "listed in ONCEWARD_PRIVATE_HOSTS.",
        )
    return parts._replace(netloc=parts.netloc.lower(), path=parts.path.rstrip("/")).geturl()
