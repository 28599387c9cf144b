"""What is done to the processes and the database."""

import os
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress

from tests.processes import SCALED, descendants, kill

FREEZE_SECONDS = SCALED["RECOVER"] + 3  # past every lease


class Mayhem:
    def __init__(self, processes, dice, serves):
        self.processes, self.dice = processes, dice
        self.serves = [processes.serve() for _ in range(serves)]
        self.cron = processes.start("publish_due")
        self.done = Counter()
        self.frozen = []  # when to thaw, and what

    def keep_running(self):
        """What systemd and cron would do."""
        self.serves = [s if s.poll() is None else self.processes.serve() for s in self.serves]
        if self.cron.poll() is not None:
            self.cron = self.processes.start("publish_due")
        self.thaw(time.monotonic())

    def _victim(self):
        """A whole `serve`, a cron run, or one process under a `serve`: most often a busy one."""
        leader = self.dice.choice([*self.serves, *self.serves, self.cron])
        if leader.poll() is not None:
            return None, None
        with suppress(OSError, ValueError):
            family = descendants(leader.pid)
            if family and self.dice.random() < 0.7:
                return leader, self.dice.choices(family, [_threads(pid) for pid in family])[0]
        return leader, None

    def kill(self):
        leader, pid = self._victim()
        with suppress(ProcessLookupError):
            if leader:
                os.kill(pid, signal.SIGKILL) if pid else kill(leader)
                self.done["SIGKILLs"] += 1

    def freeze(self):
        leader, pid = self._victim()
        with suppress(ProcessLookupError):
            if leader:
                os.kill(pid or -leader.pid, signal.SIGSTOP)
                self.frozen.append((time.monotonic() + FREEZE_SECONDS, leader))
                self.done["SIGSTOPs"] += 1

    def thaw(self, now):
        for _, leader in [entry for entry in self.frozen if entry[0] <= now]:
            if leader.poll() is None:
                os.killpg(leader.pid, signal.SIGCONT)
        self.frozen = [entry for entry in self.frozen if entry[0] > now]

    def restart_database(self):
        subprocess.run(os.environ["TEST_POSTGRES_RESTART"], shell=True, check=True)
        self.done["database restarts"] += 1


def _threads(pid):
    return len(os.listdir(f"/proc/{pid}/task"))
