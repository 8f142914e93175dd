"""Tunes a kernel on arrays."""

import contextlib
import os
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from tunefleet._tunectl import Error, Tunectl
from tunefleet._values import Value

_COLUMNS = (
    "time_ms",
    "time_low_ms",
    "time_high_ms",
    "status",
    "message",
    "samples",
    "reused",
    "device",
    "toolkit",
)


class Rows(list[dict[str, Any]]):
    """A flat row for each trial, in the order proposed: pandas.DataFrame(rows) takes them."""

    job_id: int
    kernel_hash: str
    results: list[dict[str, Any]]
    """The winner of each target and workload, as in `tunectl status --json`."""

    @property
    def best(self) -> dict[str, Value]:
        """The winning config. Raises ValueError unless there is exactly one result."""
        if len(self.results) != 1:
            raise ValueError(f"the job has {len(self.results)} winners; see `results`")
        return dict(self.results[0]["config"])


class TuningFailedError(Error):
    """The job ran, and found no winner."""

    rows: Rows


def tune(
    source: str | os.PathLike[str],
    entry: str,
    arguments: Mapping[str, Any] | Iterable[Any],
    parameters: Mapping[str, Any],
    *,
    language: str | None = None,
    workload: Mapping[str, Any] | None = None,
    outputs: Collection[str] | None = None,
    expected: Mapping[str, Any] | None = None,
    server: str = "",
    remeasure: bool = False,
    progress: bool = True,
    **job: Any,
) -> Rows:
    """Tunes a kernel, waits for the job to end, and returns its trials.

    source: the kernel's text, or its file.
    arguments: by name, in the kernel's order; in a list they are named arg0, arg1, ... Each is a
        NumPy, PyTorch or CuPy array, a NumPy scalar, a record (a struct), None (a null pointer),
        or a dict of an argument's keys in a job file, whose `fields` may be a dict of all these.
        The arrays are not changed. Those that overlap share their memory in the kernel too.
    parameters: each parameter's values.
    language: by default from the file's extension, or from the text for CUDA and OpenCL.
    workload: values that describe the problem. The best is stored under them.
    outputs: the arrays that the kernel may write to, as "y" or "params.y". Default: those in
        `expected`, or else all.
    expected: the right outputs, by name. Default: those of the baseline.
    server: default: TUNEFLEET_SERVER, or else the local server, which is started if need be.
    remeasure: reuse no trials of earlier jobs.
    job: any other keys of a job file, such as launch, constraints, search and kernel.

    Raises Error if the job is refused, and TuningFailedError if it fails. An interrupt cancels it.
    """
    # NumPy takes longer to import than a lookup takes, so only this imports it.
    from tunefleet import _arguments, _job, _memory
    from tunefleet._host_arrays import with_host_arrays

    arguments = with_host_arrays(arguments if isinstance(arguments, Mapping) else list(arguments))
    expected = with_host_arrays(expected, is_argument=False)
    if isinstance(outputs, str):
        outputs = [outputs]
    if outputs is None and expected is not None:
        outputs = list(expected)
    job["kernel"] = _job.kernel_section(source, entry, language) | dict(job.get("kernel", {}))
    job["arguments"] = _arguments.argument_list(arguments, outputs)
    job["parameters"] = parameters
    if workload:
        if "workloads" in job:
            raise ValueError("give workload or workloads, not both")
        job["workloads"] = [workload]
    if expected is None and isinstance(job.get("verify"), Mapping):
        expected = job["verify"].get("expected")
    expected = dict(expected or {})
    _memory.lay_out(job["arguments"], expected)
    if expected:
        job["verify"] = dict(job.get("verify") or {}) | {"expected": expected}

    tunectl = Tunectl(server)
    with tempfile.TemporaryDirectory(prefix="tunefleet-") as folder:
        file = _job.write_job({key: job[key] for key in job if job[key] is not None}, Path(folder))
        try:
            flags = ["--remeasure"] if remeasure else []
            (status,) = tunectl.run("submit", file, "--detach", *flags)
        except Error as error:
            # The caller never sees this file.
            place = rf"{re.escape(folder)}/(job\.json(:\d+)*: )?"
            raise Error(re.sub(place, "", str(error))) from None
    try:
        status = tunectl.run("watch", status["id"], progress=progress)
    except KeyboardInterrupt:
        with contextlib.suppress(Error):
            tunectl.run("cancel", status["id"])
        raise

    rows = Rows(_row(trial) for trial in tunectl.run("trials", status["id"]))
    rows.job_id = status["id"]
    rows.kernel_hash = status["kernel_hash"]
    rows.results = status["results"]
    if status["state"] != "succeeded":
        ending = "failed" if status["state"] == "failed" else f"was {status['state']}"
        failure = TuningFailedError(f"job {rows.job_id} {ending}: {status['message']}".rstrip(": "))
        failure.rows = rows
        raise failure
    return rows


def _row(trial: dict[str, Any]) -> dict[str, Any]:
    """A column of ours whose name the job has taken starts with "trial_"."""
    row: dict[str, Any] = trial["config"] | trial["workload"] | trial["metrics"]
    return row | {f"trial_{name}" if name in row else name: trial[name] for name in _COLUMNS}


def kernel_hash(job_file: str | os.PathLike[str]) -> str:
    """The hash of a job file's kernel, for get_best_config. It needs no server."""
    return str(Tunectl().run("hash", os.path.abspath(job_file))["kernel_hash"])
