"""Small host jobs whose kernels do what a test tells them to."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.cli import Tunectl
from harness.processes import wait_until

SOURCE = """\
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FOLDER "%(folder)s/"

// Adds a line to a file in the job's folder.
static inline void note(const char* path, long number) {
  FILE* file = fopen(path, "a");
  fprintf(file, "%%ld\\n", number);
  fclose(file);
}

static inline int exists(const char* path) { return access(path, F_OK) == 0; }

// Waits until the test opens the gate.
static inline void hold(void) {
  if (exists(FOLDER "open")) return;
  note(FOLDER "held", getpid());
  while (!exists(FOLDER "open")) usleep(10000);
}

// In [0, 1), and different in every run.
static inline float noise(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (now.tv_nsec * 2654435761u %% 65536) / 65536.0f;
}

float scripted(int* out, int x) {
  *out = 7;
  %(body)s
}
"""


class ScriptedJob:
    """A C kernel with a parameter `x`. `body` returns the time that it claims to take, in ms.

    Its right output is `*out == 7`. `keys` add to those of the job file, or replace them.
    """

    def __init__(self, folder: Path, body: str, x: Iterable[int], **keys: Any) -> None:
        self.folder = folder
        self.file = folder / "job.yaml"
        self.keys: dict[str, Any] = {
            "kernel": {"file": "scripted.c", "entry": "scripted"},
            "arguments": [
                {"name": "out", "type": "int32", "size": 1, "access": "write"},
                {"name": "x", "type": "int32", "value": "x"},
            ],
            "parameters": {},
            "measure": {"timer": "returned", "timeout": "600s"},
            "search": {"strategy": "brute_force"},
        }
        folder.mkdir(exist_ok=True)
        (folder / "scripted.c").write_text(SOURCE % {"folder": folder, "body": body})
        self.change(x, **keys)

    def change(self, x: Iterable[int] | None = None, **keys: Any) -> None:
        """Merges maps with those that are there, and replaces other values."""
        if x is not None:
            self.keys["parameters"]["x"] = {"values": list(x), "as": "none"}
        for key, value in keys.items():
            self.keys[key] = self.keys.get(key, {}) | value if isinstance(value, dict) else value
        self.file.write_text(json.dumps(self.keys, indent=2))

    def notes(self, name: str) -> list[int]:
        path = self.folder / name
        return [int(line) for line in path.read_text().split()] if path.exists() else []

    def await_held(self, count: int = 1) -> int:
        """Waits for the `count`th call of hold(), and returns the process that made it."""
        return wait_until(lambda: self.notes("held")[count - 1 :], "the kernel is at its gate")[0]

    def open_gate(self) -> None:
        (self.folder / "open").touch()


def program_job(folder: Path, script: str, x: Iterable[int] = (0,), **command: Any) -> Path:
    """The file of a job that runs a shell script, with the parameter `x` as its $0."""
    folder.mkdir(exist_ok=True)
    job = {
        "command": {"run": ["sh", "-c", script, "{x}"]} | command,
        "parameters": {"x": list(x)},
        "search": {"strategy": "brute_force", "max_time": "600s"},
    }
    (folder / "job.yaml").write_text(json.dumps(job))
    return folder / "job.yaml"


def gated_job(folder: Path) -> ScriptedJob:
    """Twelve configs, of which x=5 waits at the gate and is the fastest."""
    body = "if (x == 5) hold(); return 1 + abs(x - 5) + noise() / 100;"
    return ScriptedJob(folder, body, range(12), baseline={"x": 0})


def job_with_data(
    folder: Path, data: bytes, body: str = "return 1 + x + noise() / 100;", **keys: Any
) -> ScriptedJob:
    job = ScriptedJob(folder, body, range(4), **keys)
    (folder / "data.bin").write_bytes(data)
    source = folder / "scripted.c"
    source.write_text(source.read_text().replace("int x)", "int x, const char* data)"))
    job.change(
        arguments=[*job.keys["arguments"], {"name": "data", "type": "int8", "file": "data.bin"}]
    )
    return job


def by_x(trials: list[dict[str, Any]]) -> dict[int, dict[str, Any]]:
    """Also asserts that no config has two rows."""
    rows = {trial["config"]["x"]: trial for trial in trials}
    assert len(rows) == len(trials)
    return rows


def statuses(trials: list[dict[str, Any]]) -> dict[int, str]:
    return {x: trial["status"] for x, trial in by_x(trials).items()}


def winner(status: dict[str, Any]) -> dict[str, Any]:
    (result,) = status["results"]
    return result["config"]


def counts(status: dict[str, Any]) -> tuple[int, int]:
    """Measured, reused."""
    return status["trials"]["measured"], status["trials"]["reused"]


def assert_gated_job_succeeds(tunectl: Tunectl, job_id: int) -> None:
    assert winner(tunectl.watch(job_id)) == {"x": 5}
    assert statuses(tunectl.trials(job_id)) == dict.fromkeys(range(12), "ok")
