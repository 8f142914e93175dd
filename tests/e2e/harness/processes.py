"""Where the programs are, and how tests start, watch and end processes."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import psutil
import pytest

REPOSITORY = Path(__file__).resolve().parents[3]
BIN_DIR = Path(os.environ.get("TUNEFLEET_BIN_DIR", REPOSITORY / "build/bin")).resolve()
CASES = REPOSITORY / "tests/cases"
EXAMPLES = REPOSITORY / "examples"
SETPRIV = shutil.which("setpriv") or "setpriv"

# Only a failing test waits this long, so it can allow for a crowded machine.
PATIENCE_S = 240.0

T = TypeVar("T")


def wait_until(probe: Callable[[], T | None], what: str, timeout_s: float = PATIENCE_S) -> T:
    """Returns the first true value of `probe`."""
    deadline = time.monotonic() + timeout_s
    pause_s = 0.01
    while not (value := probe()):
        assert time.monotonic() < deadline, f"waited {timeout_s:.0f} s until {what}"
        time.sleep(pause_s)
        pause_s = min(1.5 * pause_s, 0.25)
    return value


def environment_in(folder: Path) -> dict[str, str]:
    """The environment of a node that keeps all its files in `folder`, and sees no NVIDIA GPU."""
    for name in ("tmp", "locks"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("TUNEFLEET_", "PG")) or name == "TUNEFLEET_POSTGRES_BIN"
    }
    return inherited | {
        "TUNEFLEET_HOME": str(folder / "home"),
        "TUNEFLEET_LOCK_DIR": str(folder / "locks"),
        "TMPDIR": str(folder / "tmp"),
        "CUDA_VISIBLE_DEVICES": "",
        "TUNEFLEET_PYTHON": "/none",  # So that no Triton of this machine's is found.
    }


def skip_unless_others_reach_the_programs() -> None:
    closed = [path for path in (BIN_DIR, *BIN_DIR.parents) if not path.stat().st_mode & 0o001]
    if closed:
        pytest.skip(f"{closed[0]} is closed to other users, who so cannot run the programs")


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def signal_all(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


@contextlib.contextmanager
def paused(processes: list[psutil.Process]) -> Iterator[None]:
    signal_all(processes, signal.SIGSTOP)
    try:
        yield
    finally:
        signal_all(processes, signal.SIGCONT)


class Daemon:
    """A process in the background that can be started again. It dies with the test run."""

    def __init__(
        self, argv: Iterable[object], env: Mapping[str, str], log: Path, **popen_options: Any
    ) -> None:
        self.argv = [str(word) for word in argv]
        self.env = dict(env)
        self.log = log
        self._popen_options = popen_options
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._popen = subprocess.Popen(
                [SETPRIV, "--pdeathsig", "KILL", *self.argv],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._popen_options,
            )
        self.process = psutil.Process(self._popen.pid)

    @property
    def pid(self) -> int:
        return self._popen.pid

    def running(self) -> bool:
        return self._popen.poll() is None

    def output(self) -> str:
        """What it has printed since it was last started."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def descendants(self) -> list[psutil.Process]:
        try:
            return self.process.children(recursive=True)
        except psutil.NoSuchProcess:
            return []

    def tree(self) -> list[psutil.Process]:
        return [self.process, *self.descendants()]

    def signal(self, number: signal.Signals) -> None:
        self._popen.send_signal(number)

    def wait(self) -> int:
        """Its exit status, or minus the signal that ended it."""
        return self._popen.wait(PATIENCE_S)

    def stop(self) -> int:
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        return self.wait()

    def kill(self) -> None:
        """kill -9 of this process alone."""
        self.signal(signal.SIGKILL)
        self.wait()

    def kill_tree(self) -> None:
        self.signal(signal.SIGSTOP)  # So that it starts nothing more.
        descendants = self.descendants()
        signal_all(descendants, signal.SIGKILL)
        self.kill()
        wait_until(lambda: not any(map(is_alive, descendants)), "the killed processes are gone")
