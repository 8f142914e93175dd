"""Has a server run a launch's job, and never waits for one that does not get on."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tunefleet._installation import announce_packages, find_tunectl
from tunefleet._tunectl import Error

_COMMAND_TIMEOUT_S = 60.0
_UPLOAD_TIMEOUT_S = 900.0
_CHECK_INTERVAL_S = 5.0
_LONGEST_WAIT_IN_QUEUE_S = 60.0
_LONGEST_WAIT_FOR_TRIAL_S = 300.0  # Beyond the limits of a compilation, a launch and a final.

_NO_SERVER = 3  # tunectl's exit status.
_lost_servers: dict[str, str] = {}


def _program(name: str) -> str:
    tunectl = find_tunectl()
    if tunectl is None:
        raise Error("tunectl was not found; put its folder on PATH or in TUNEFLEET_BIN_DIR")
    return str(tunectl.with_name(name))


@functools.cache
def name_of_device(backend: str, index: int) -> str:
    argv = [_program("tunefleet-devices"), "lookups", backend]
    lines = subprocess.run(argv, capture_output=True, timeout=_COMMAND_TIMEOUT_S, check=True).stdout
    for device in map(json.loads, lines.splitlines()[:-1]):
        if device.get("index") == index and "name" in device:
            return str(device["name"])
    raise Error(f"Tunefleet finds no {backend} device {index}")


class Service:
    """The server at `address`, or without one the local server."""

    def __init__(self, address: str) -> None:
        announce_packages()
        self.address = address
        self._environment = dict(os.environ, TUNEFLEET_SERVER=address)

    def _start(self, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
        argv = [_program("tunectl"), "--json", *map(str, arguments)]
        return subprocess.Popen(argv, env=self._environment, stdin=subprocess.DEVNULL, **options)

    def ask(self, *arguments: object, timeout_s: float = _COMMAND_TIMEOUT_S) -> Any:
        """A command's JSON, or None if it found nothing."""
        if self.address in _lost_servers:
            raise Error(_lost_servers[self.address])
        with self._start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                output, errors = process.communicate(timeout=timeout_s)
            except subprocess.TimeoutExpired:
                raise Error(f"tunectl {arguments[0]} took over {timeout_s:g} s") from None
            finally:
                process.kill()
        if process.returncode in (0, 1):
            return json.loads(output) if output else None
        message = errors.decode(errors="replace").rpartition("tunectl: ")[2].strip()
        if process.returncode == _NO_SERVER:
            _lost_servers[self.address] = message
        raise Error(message or f"tunectl {arguments[0]} ended with {process.returncode}")

    def hash_of(self, kernel: dict[str, Any]) -> str:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            job = {"kernel": kernel, "let": {"launch_keywords": 0, "config_keywords": 0}}
            json.dump(job | {"parameters": {"p": [0]}, "launch": {"grid": [1]}}, file)
            file.flush()
            return str(self.ask("hash", file.name)["kernel_hash"])

    def submit(self, job: Path, *flags: str) -> int:
        statuses = self.ask("submit", job, "--detach", *flags, timeout_s=_UPLOAD_TIMEOUT_S)
        if not statuses:
            raise Error("the server did not take the job")
        return int(statuses[0]["id"])

    def run(self, job: Path, device: str, toolkit: str) -> dict[str, Any]:
        """Its last status. It is cancelled if we stop waiting."""
        with self._agent_for(device, toolkit) as flags:
            job_id = self.submit(job, *flags)
            try:
                self._await_end(job_id)
            except BaseException:
                with contextlib.suppress(Error):
                    self.ask("cancel", job_id, timeout_s=_CHECK_INTERVAL_S)
                raise
        return dict(self.ask("status", job_id))

    def _await_end(self, job_id: int) -> None:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        trials, since = None, time.monotonic()
        with self._start("watch", job_id, **quiet) as watch:
            try:
                while True:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        watch.wait(_CHECK_INTERVAL_S)
                        return
                    status = self.ask("status", job_id)
                    if status["trials"] != trials:
                        trials, since = status["trials"], time.monotonic()
                    awaited = status["waiting_for"]
                    patience_s = _LONGEST_WAIT_IN_QUEUE_S if awaited else _LONGEST_WAIT_FOR_TRIAL_S
                    if time.monotonic() - since > patience_s:
                        raise Error(f"its job still waits for {awaited or 'a trial'}")
            finally:
                watch.kill()

    @contextlib.contextmanager
    def _agent_for(self, device: str, toolkit: str) -> Iterator[list[str]]:
        """The local agent may have been started with another Python. Gives flags for `submit`."""
        if self.address or any(
            (each["device"], each["toolkit"]) == (device, toolkit)
            for agent in self.ask("agents")
            for each in agent["devices"]
        ):
            yield []
            return
        ours = {"TUNEFLEET_PYTHON": sys.executable, "TUNEFLEET_UNCONFINED": "1"}
        argv = [_program("tunefleet-agent"), "--server", self.ask("local", "status")["address"]]
        argv += ["--allow", "cpu", "--devices", toolkit, "--idle-exit", "30"]
        quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(argv, env=self._environment | ours, **quiet) as agent:
            try:
                yield ["--queue"]
            finally:
                agent.terminate()
