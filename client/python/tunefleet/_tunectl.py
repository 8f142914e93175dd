"""Runs tunectl, which reads and checks jobs and starts the local server."""

import json
import os
import subprocess
import sys
import tempfile
from typing import Any

from tunefleet._installation import advice, announce_packages, find_tunectl


class Error(RuntimeError):
    """The job is wrong, or there is no server or no agent for it."""


class Tunectl:
    """`server` is as for --server."""

    def __init__(self, server: str = "") -> None:
        program = find_tunectl()
        if program is None:
            raise Error(f"tunectl was not found; {advice()}")
        announce_packages()
        self._argv = [str(program), "--json", *([f"--server={server}"] if server else [])]

    def run(self, *arguments: object, progress: bool = False) -> Any:
        """A command's JSON. With `progress`, what it says meanwhile goes to sys.stderr."""
        # In a notebook sys.stderr is not the process's own, so the lines have to be passed on.
        has_terminal = progress and sys.stderr is sys.__stderr__ and os.isatty(2)
        complaint: list[str] = []
        with (
            tempfile.TemporaryFile() as output,
            subprocess.Popen(
                [*self._argv, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=None if has_terminal else subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            ) as process,
        ):
            try:
                for line in process.stderr or ():
                    if complaint or line.startswith("tunectl: "):
                        complaint.append(line.removeprefix("tunectl: "))
                    elif progress:
                        print(line, end="", file=sys.stderr, flush=True)
                status = process.wait()
            finally:
                process.kill()
            output.seek(0)
            text = output.read()
        # A job that failed has the status 1 and its JSON.
        if status in (0, 1) and text:
            return json.loads(text)
        raise Error("".join(complaint).strip() or f"tunectl {arguments[0]} ended with {status}")
