"""Tunefleet's side: a local server with an empty database and empty caches."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from beside.cases import Config

Span = tuple[float, float]


class Run(TypedDict):
    start: float  # By time.monotonic().
    seconds: float  # From the start of `tunectl submit` to its exit, so with the final.
    measured: int
    reused: int
    winner: Config
    parts: dict[str, float]  # Of `seconds`.
    compile_seconds: float  # Summed over the cores.


def covered(spans: list[Span]) -> float:
    """The length of their union."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


class LocalServer:
    def __init__(self, bin_dir: Path, folder: Path, environment: dict[str, str]) -> None:
        self.folder = folder
        self._tunectl = bin_dir / "tunectl"
        self._timeline = folder / "timeline.json"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("TUNEFLEET_")}
        self._environment = {
            **inherited,
            "TUNEFLEET_HOME": str(folder / "home"),
            "TUNEFLEET_TIMELINE": str(self._timeline),
            "TUNEFLEET_IDLE_EXIT": "60",
            "XDG_CACHE_HOME": str(folder / "cache"),
            **environment,
        }
        self._environment.pop("POCL_CACHE_DIR", None)

    def ask(self, *words: object) -> Any:
        command = [str(word) for word in (self._tunectl, *words, "--json")]
        done = subprocess.run(
            command, env=self._environment, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}{done.stdout}")
        return json.loads(done.stdout)

    def submit(self, job_file: Path) -> Run:
        start = time.monotonic()
        [job] = self.ask("submit", job_file)
        end = time.monotonic()
        [result] = job["results"]
        if job["trials"]["failed"] or result["verified"] == "none":
            raise RuntimeError(f"{job_file}: not every trial was run and verified: {job}")
        return {
            "start": start,
            "seconds": end - start,
            "measured": job["trials"]["measured"],
            "reused": job["trials"]["reused"],
            "winner": result["config"],
            "parts": self.parts(start, end),
            "compile_seconds": sum(b - a for a, b in self._spans(start, end)["compile"]),
        }

    def _spans(self, start: float, end: float) -> dict[str, list[Span]]:
        spans: dict[str, list[Span]] = {"final": [], "trial": [], "compile": []}
        lines = self._timeline.read_text().splitlines() if self._timeline.exists() else []
        for event in (json.loads(line[:-1]) for line in lines if line.endswith("},")):
            if event["name"] in spans:
                first, last = event["ts"] / 1e6, (event["ts"] + event["dur"]) / 1e6
                if first < end and last > start:
                    spans[event["name"]].append((max(first, start), min(last, end)))
        return spans

    def parts(self, start: float, end: float) -> dict[str, float]:
        """Where the time between two readings of time.monotonic() went, by the agent's timeline."""
        spans = self._spans(start, end)
        timing = covered(spans["final"] + spans["trial"])
        busy = covered(spans["final"] + spans["trial"] + spans["compile"])
        return {
            "compiling": busy - timing,
            "verifying and timing": covered(spans["trial"]),
            "the final": covered(spans["final"]),
            "client, server and waiting": end - start - busy,
        }


@contextmanager
def local_server(bin_dir: Path, environment: dict[str, str] | None = None) -> Iterator[LocalServer]:
    with tempfile.TemporaryDirectory(prefix="tunefleet-bench-") as folder:
        server = LocalServer(bin_dir, Path(folder), environment or {})
        server.ask("local", "start")
        try:
            yield server
        finally:
            server.ask("local", "stop")


def tune(bin_dir: Path, job_file: Path, environment: dict[str, str] | None = None) -> Run:
    with local_server(bin_dir, environment) as server:
        return server.submit(job_file)
