"""tunectl, as a test calls it."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.processes import BIN_DIR, PATIENCE_S, wait_until

# Whole jobs run inside one command.
COMMAND_TIMEOUT_S = 3 * PATIENCE_S


class Tunectl:
    """Runs tunectl in `folder` with `env`, which a test may change."""

    def __init__(
        self, folder: Path, env: Mapping[str, str], program: Path = BIN_DIR / "tunectl"
    ) -> None:
        self.program = program
        self.folder = folder
        self.env = dict(env)

    @property
    def home(self) -> Path:
        return Path(self.env["TUNEFLEET_HOME"])

    def having(self, **variables: object) -> "Tunectl":
        """Another user: `having(token=t)` also has TUNEFLEET_TOKEN=t."""
        added = {f"TUNEFLEET_{name.upper()}": str(value) for name, value in variables.items()}
        return Tunectl(self.folder, self.env | added, self.program)

    def spawn(self, *arguments: object, **popen_options: Any) -> subprocess.Popen[str]:
        """Starts a command, which the caller must end."""
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "cwd": self.folder,
            "env": self.env,
        } | popen_options
        argv = [self.program, *map(str, arguments)]
        return subprocess.Popen(argv, encoding="utf-8", **options)

    def run(self, *arguments: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Runs a command, and asserts its exit status unless `status` is None."""
        with self.spawn(*arguments) as process:
            try:
                stdout, stderr = process.communicate(timeout=COMMAND_TIMEOUT_S)
            finally:
                process.kill()
        assert status in (None, process.returncode), (
            f"tunectl {' '.join(map(str, arguments))} ended with {process.returncode}, "
            f"not {status}:\n{stdout[-3000:]}{stderr[-3000:]}"
        )
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def json(self, *arguments: object, status: int | None = 0) -> Any:
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def submit(self, job: Path, *flags: object, status: int | None = 0) -> dict[str, Any]:
        """Follows one job to its end, and returns its status."""
        (only,) = self.json("submit", job, *flags, status=status)
        return only

    def detach(self, job: Path, *flags: object) -> int:
        """Submits one job, and returns its id."""
        return self.submit(job, "--detach", *flags)["id"]

    def status(self, job_id: int) -> dict[str, Any]:
        return self.json("status", job_id, status=None)

    def watch(self, job_id: int, status: int | None = 0) -> dict[str, Any]:
        return self.json("watch", job_id, status=status)

    def trials(self, job_id: int) -> list[dict[str, Any]]:
        return self.json("trials", job_id)

    def best(self, kernel: object, *flags: object, **workload: object) -> dict[str, Any]:
        pairs = (f"--workload={name}={value}" for name, value in workload.items())
        return self.json("best", kernel, *flags, *pairs)

    def await_trials(self, job_id: int, count: int) -> None:
        wait_until(
            lambda: self.status(job_id)["trials"]["measured"] >= count,
            f"job {job_id} has {count} trials",
        )
