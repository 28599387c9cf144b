"""Every setting comes from the environment; docs/operating.md lists them."""

import base64
import math
import re
import secrets
from email.utils import parseaddr
from pathlib import Path
from urllib.parse import urlsplit

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from config import home

env = environ.Env()


def text(name: str, default: str = "") -> str:
    return env.str(name, "").strip() or default


def number(name: str, default: float) -> float:
    try:
        value = float(text(name, str(default)))
    except ValueError:
        value = math.nan
    if value != default and not 0 < value < 10**7:
        raise ImproperlyConfigured(f"{name} must be a positive number, not {text(name)!r}.")
    return value


def switch(name: str, default: str = "off") -> bool:
    value = text(name, default).lower()
    if value not in ("on", "true", "yes", "1", "off", "false", "no", "0"):
        raise ImproperlyConfigured(f"{name} must be on or off, not {text(name)!r}.")
    return value in ("on", "true", "yes", "1")


def items(name: str) -> list[str]:
    return [item.strip() for item in text(name).split(",") if item.strip()]


def mailbox(name: str, value: str) -> str:
    address = parseaddr(value)[1]
    whole = value.isprintable() and (value == address or value.endswith(f"<{address}>"))
    if not whole or not re.fullmatch(r"[^@\s]+@[^@\s]+", address):
        raise ImproperlyConfigured(f"{name} has {value!r}, which is not an email address.")
    return address


def has_host(url: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


ONCEWARD_HOME = home.prepare(
    Path(text("ONCEWARD_HOME", platformdirs.user_data_dir("onceward"))).expanduser().absolute()
)
ONCEWARD_PUBLIC_URL = text("ONCEWARD_PUBLIC_URL").rstrip("/")
ONCEWARD_PRIVATE_HOSTS = [host.lower() for host in items("ONCEWARD_PRIVATE_HOSTS")]
ONCEWARD_SANDBOX_PORT = int(number("ONCEWARD_SANDBOX_PORT", 0))
if ONCEWARD_SANDBOX_PORT:
    ONCEWARD_PRIVATE_HOSTS.append(f"127.0.0.1:{ONCEWARD_SANDBOX_PORT}")
ONCEWARD_SECOND_PERSON = switch("ONCEWARD_SECOND_PERSON")
ONCEWARD_CHECK_PAGES = switch("ONCEWARD_CHECK_PAGES", "on")
ONCEWARD_LOOK_AGAIN_DAYS = number("ONCEWARD_LOOK_AGAIN_DAYS", 30)

ONCEWARD_POLL_SECONDS = number("ONCEWARD_POLL_SECONDS", 30)
ONCEWARD_REQUEST_SECONDS = number("ONCEWARD_REQUEST_SECONDS", 30)
ONCEWARD_RETRY_SECONDS = number("ONCEWARD_RETRY_SECONDS", 30)
ONCEWARD_SETTLE_SECONDS = number("ONCEWARD_SETTLE_SECONDS", 300)
ONCEWARD_LOCK_SECONDS = number("ONCEWARD_LOCK_SECONDS", 480)
ONCEWARD_RECOVER_SECONDS = number("ONCEWARD_RECOVER_SECONDS", 600)
ONCEWARD_STALE_SECONDS = number("ONCEWARD_STALE_SECONDS", 0)

SECRET_KEY = text("ONCEWARD_SECRET_KEY") or home.secret(
    ONCEWARD_HOME / "secret-key", lambda: secrets.token_urlsafe(50)
)
# Apart from SECRET_KEY, so that replacing one does not cost the other. The first key encrypts.
ONCEWARD_CREDENTIAL_KEYS = items("ONCEWARD_CREDENTIAL_KEYS") or [
    home.secret(
        ONCEWARD_HOME / "credential-key",
        lambda: base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
    )
]

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if ONCEWARD_PUBLIC_URL:
    _public = urlsplit(ONCEWARD_PUBLIC_URL)
    if _public.scheme not in ("http", "https") or not _public.hostname or _public.path:
        raise ImproperlyConfigured("ONCEWARD_PUBLIC_URL must look like https://desk.example.org.")
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [ONCEWARD_PUBLIC_URL]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"

ONCEWARD_PING_URL = text("ONCEWARD_PING_URL")
if ONCEWARD_PING_URL and not has_host(ONCEWARD_PING_URL, "http", "https"):
    raise ImproperlyConfigured("ONCEWARD_PING_URL must look like https://monitor.example/ping.")

ONCEWARD_OPERATOR_EMAILS = [
    mailbox("ONCEWARD_OPERATOR_EMAILS", item) for item in items("ONCEWARD_OPERATOR_EMAILS")
]
ONCEWARD_SENDS_EMAIL = bool(text("EMAIL_URL"))
# Django's default would try whatever listens on this machine's port 25.
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
EMAIL_TIMEOUT = ONCEWARD_REQUEST_SECONDS
if ONCEWARD_SENDS_EMAIL:
    _ports = {"smtp": 25, "smtp+tls": 587, "smtps": 587, "smtp+ssl": 465}
    if not has_host(text("EMAIL_URL"), *_ports):
        raise ImproperlyConfigured(
            "EMAIL_URL must look like smtp+tls://user:password@mail.example.org:587, "
            "with any /, ? or # in the password percent-encoded."
        )
    _mail = env.email_url_config(text("EMAIL_URL"))
    _mail["EMAIL_PORT"] = _mail["EMAIL_PORT"] or _ports[urlsplit(text("EMAIL_URL")).scheme]
    globals().update({name: value for name, value in _mail.items() if name.startswith("EMAIL_")})
DEFAULT_FROM_EMAIL = text("ONCEWARD_FROM_EMAIL")
if DEFAULT_FROM_EMAIL:
    mailbox("ONCEWARD_FROM_EMAIL", DEFAULT_FROM_EMAIL)
else:
    DEFAULT_FROM_EMAIL = (
        f"Onceward <onceward@{urlsplit(ONCEWARD_PUBLIC_URL).hostname or 'localhost'}>"
    )

if _url := text("DATABASE_URL"):
    # Checked here, because the library's complaints quote the password.
    if not re.match(r"(postgres(ql)?|psql|pgsql|sqlite)://", _url):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres:// or sqlite://.")
    try:
        _database = env.db_url_config(_url)
    except ValueError:
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgres://user:password@host:5432/name, "
            "with any /, ? or # in the password percent-encoded."
        ) from None
else:
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": home.private_file(ONCEWARD_HOME / "onceward.sqlite3"),
    }
if _database.get("ENGINE") == "django.db.backends.sqlite3":
    _database["OPTIONS"] = {
        # A deferred transaction that reads and then writes fails at once under contention.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        # An attempt must survive a power cut.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
else:
    _options = _database.setdefault("OPTIONS", {})
    # A pool opened before the workers fork would have them share its sockets.
    _options.pop("pool", None)
    _options.setdefault("connect_timeout", 10)
DATABASES = {"default": {**_database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

Q_CLUSTER = {
    "name": "onceward",
    "orm": "default",
    "broker_class": "publishing.broker.Broker",
    "workers": 5,  # two lanes, two that drain, and one to answer a ring
    "timeout": max(1, int(ONCEWARD_LOCK_SECONDS * 3 / 4)),
    "retry": ONCEWARD_LOCK_SECONDS,
    "queue_limit": 1,
    "bulk": 1,
    "poll": 0.1,
    "recycle": 0,  # recycling a worker during shutdown hangs the cluster
    "ack_failures": True,
    "save_limit": -1,
    "scheduler": False,
    "log_level": "WARNING",
}

INSTALLED_APPS = [
    "config",
    "publishing",
    "campaigns",
    "channels",
    "config.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_q",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "config.urls"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"

# A wheel carries templates and static files inside this package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_assets = _package / "_assets" if (_package / "_assets").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = ONCEWARD_HOME / "media"
MEDIA_URL = "/media/"
FILE_UPLOAD_PERMISSIONS = 0o600

TIME_ZONE = "UTC"
USE_TZ = True
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "config": {"level": "INFO"},
        "publishing": {"level": "INFO"},
        "django.request": {"level": "ERROR"},
        "django-q": {"handlers": ["stderr"], "propagate": False},
    },
}
