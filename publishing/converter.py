"""The process that converts video, behind everything else on the machine."""

import os
import time

from channels.videos import orders_run
from publishing import pulse


def converter_run() -> None:
    os.nice(10)
    while not _stopping():
        orders_run(_stopping)
        time.sleep(0.5)


def _stopping() -> bool:
    return pulse.current.draining
