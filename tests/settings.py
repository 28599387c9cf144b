"""The product's settings, kept away from any real installation on this machine."""

import atexit
import os
import shutil
import tempfile

os.environ["ONCEWARD_HOME"] = _home = tempfile.mkdtemp(prefix="onceward-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith(("ONCEWARD_", "EMAIL_URL"))]:
    if _name != "ONCEWARD_HOME":
        del os.environ[_name]
os.environ["ONCEWARD_PRIVATE_HOSTS"] = "127.0.0.1"
os.environ["ONCEWARD_CHECK_PAGES"] = "off"  # the tests' releases are at example.org
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, so that threads and real processes can share it.
    DATABASES["default"]["TEST"] = {"NAME": os.path.join(_home, "test.sqlite3")}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
