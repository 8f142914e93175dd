"""Runs tunectl, which reads and checks jobs and starts the local server."""

import json
import subprocess
import sys
import tempfile
from typing import Any

from tunefleet._installation import ADVICE, find_tunectl


class Error(RuntimeError):
    """The job is wrong, or there is no server or no agent for it."""


class Tunectl:
    """With `progress`, what a command says meanwhile is passed on to sys.stderr."""

    def __init__(self, server: str = "", progress: bool = False) -> None:
        program = find_tunectl()
        if program is None:
            raise Error(f"tunectl was not found; {ADVICE}")
        self._argv = [str(program), "--json", *([f"--server={server}"] if server else [])]
        self._progress = progress

    def run(self, *arguments: object, draws: bool = False) -> Any:
        """Its JSON. A command that `draws` gets the terminal, if there is one."""
        has_terminal = draws and self._progress and sys.stderr is sys.__stderr__
        has_terminal = has_terminal and sys.stderr is not None and sys.stderr.isatty()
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
                    elif self._progress:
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
