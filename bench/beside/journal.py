"""Results of finished steps, so that a long benchmark can stop and go on."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

Result = TypeVar("Result")


class PausedError(Exception):
    """The time is up, and the journals hold what was done."""


class Journal:
    """Keeps results in `path`, one a line, or only in memory. They have to be plain JSON."""

    def __init__(self, path: Path | None, deadline: float) -> None:
        self._path = path
        self.deadline = deadline  # By time.monotonic().
        self._results: dict[str, Any] = {}
        if path and path.exists():
            self._results = dict(json.loads(line) for line in path.read_text().splitlines())

    def step(self, name: str, work: Callable[..., Result], *arguments: object) -> Result:
        """The result of `work`, which is called unless the step has been done."""
        if name not in self._results:
            if time.monotonic() > self.deadline:
                raise PausedError(name)
            print(f"... {name}", file=sys.stderr, flush=True)
            self._results[name] = work(*arguments)
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a") as file:
                    file.write(json.dumps([name, self._results[name]]) + "\n")
        return cast(Result, self._results[name])
