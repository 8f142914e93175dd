"""The commands that the wheel of scripts/package puts on PATH."""

import os
import signal
import sys
from typing import NoReturn

from tunefleet._installation import BUNDLE, announce_packages


def _become(name: str) -> NoReturn:
    announce_packages()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    program = str(BUNDLE / "bin" / name)
    os.execv(program, [program, *sys.argv[1:]])


def tunectl() -> NoReturn:
    _become("tunectl")


def server() -> NoReturn:
    _become("tunefleet-server")


def agent() -> NoReturn:
    _become("tunefleet-agent")
