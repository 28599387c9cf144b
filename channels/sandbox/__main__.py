import argparse
import contextlib
import sqlite3
import sys

from . import Sandbox
from .simulators.meta.downloads import Downloads


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m channels.sandbox", description="Run the sandbox network on 127.0.0.1."
    )
    parser.add_argument("--port", type=int, default=8100, help="0 picks a free one")
    parser.add_argument("--state", metavar="FILE", help="keep accounts and posts in this file")
    args = parser.parse_args()
    try:
        sandbox = Sandbox(args.port, args.state).start()
    except sqlite3.Error as error:
        sys.exit(f"Cannot keep the sandbox's state in {args.state}: {error}")
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot start the sandbox on port {args.port}: {error}")
    sandbox.state(Downloads).from_loopback()
    print(sandbox.url, flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        sandbox.serve_forever()


if __name__ == "__main__":
    main()
