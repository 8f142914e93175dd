"""The Python client, in this process and as pip installs it."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import tunefleet
from harness.cli import Tunectl
from harness.fleet import Fleet
from harness.installed import run
from harness.processes import REPOSITORY

SCALE = """
__kernel void scale(__global float* y, __global const float* x, float a, int n) {
  const int i = get_global_id(0);
  if (i < n) y[i] = a * x[i] + (faulty && i == 7);
}
"""

SUM = """
#include "bias.h"
float sum(double* total, const short* x, long n) {
  for (long i = 0; i < n; ++i) *total += x[i];
  return BIAS + status;
}
"""

Use = Callable[[Tunectl], None]


def test_tunes_on_the_local_server_and_looks_the_winner_up(
    tunectl: Tunectl, use: Use, capsys: pytest.CaptureFixture[str]
) -> None:
    use(tunectl)
    x = np.arange(2000, dtype=np.float32)[::2]
    y = np.zeros(1000, np.float32)
    rows = tunefleet.tune(
        SCALE,
        "scale",
        {"y": y, "x": x, "a": np.float32(0.1), "n": np.int32(1000)},
        {"block": np.array([64]), "faulty": [True, False]},
        workload={"n": np.int64(1000)},
        launch={"block": ["block"], "threads": ["n"]},
        expected={"y": np.float32(0.1) * x},
    )
    assert not y.any()
    assert "2/2 trials" in capsys.readouterr().err
    assert {row["faulty"]: row["status"] for row in rows} == {True: "wrong_result", False: "ok"}
    assert all(np.ndim(value) == 0 and row["n"] == 1000 for row in rows for value in row.values())
    assert rows.best == {"block": 64, "faulty": False}

    best = tunefleet.get_best_config(rows.kernel_hash, {"n": 500}, deadline_ms=60_000)
    assert (best.config, best.source, best.match) == (rows.best, "server", "nearest_workload")
    assert best.config["faulty"] is False
    assert best.launches == [tunefleet.Launch("scale", (64,), (8,), 0)]
    assert best.launches[0].threads == (512,)
    assert best.apply("x") == "#define block 64\n#define faulty 0\n#line 1\nx"
    strict = tunefleet.get_best_config(
        "scale", {"n": 500}, {"block": 1}, accept=["exact"], deadline_ms=60_000
    )
    assert (strict.config, strict.source, strict.time_ms) == ({"block": 1}, "default", None)


def test_takes_files_and_job_keys_and_says_what_went_wrong(
    host: Tunectl, folder: Path, use: Use, capfd: pytest.CaptureFixture[str]
) -> None:
    use(host)
    (folder / "include").mkdir()
    (folder / "include/bias.h").write_text("#define BIAS 1\n")
    (folder / "sum.c").write_text(SUM)

    def tune(**changes: Any) -> tunefleet.Rows:
        arguments = {
            "source": "sum.c",
            "entry": "sum",
            "arguments": [np.zeros(1), np.arange(5, dtype=">i2"), {"type": "int64", "value": 5}],
            "parameters": {"status": range(3)},
            "expected": {"arg0": np.array([10.0])},
            "kernel": {"include_dirs": ["include"]},
            "measure": {"timer": "returned"},
            "metrics": {"rate": "1 / time_ms"},
            "progress": False,
        }
        return tunefleet.tune(**(arguments | changes))

    rows = tune()
    assert rows.best == {"status": 0}
    assert sorted((row["status"], row["trial_status"], row["rate"]) for row in rows) == [
        (status, "ok", 1 / (1 + status)) for status in range(3)
    ]
    assert capfd.readouterr() == ("", "")
    with pytest.raises(tunefleet.TuningFailedError) as failure:
        tune(expected={"arg0": np.array([11.0])})
    assert {row["trial_status"] for row in failure.value.rows} == {"wrong_result"}
    with pytest.raises(tunefleet.Error, match=r'^constraint .* did you mean "status"'):
        tune(constraints=["stauts > 0"])
    with pytest.raises(tunefleet.Error, match="no server at"):
        tune(server=f"unix:{folder}/nothing")
    with pytest.raises(TypeError, match=r"np\.int32"):
        tune(arguments=[np.zeros(1), 5])


def test_a_lookup_leaves_nothing_behind_so_a_forked_child_can_make_one(
    fleet: Fleet, use: Use
) -> None:
    fleet.start_server(listen="127.0.0.1:0")
    use(fleet.tunectl)
    script = """
import os, tunefleet
def ask():
    note = tunefleet.get_best_config("gemm", backend="host", deadline_ms=60_000).note
    os.write(1, f"{note}, {len(os.listdir('/proc/self/task'))} thread\\n".encode())
ask()
os.wait() if os.fork() else ask()
assert "libgrpc" not in open("/proc/self/maps").read()
"""
    said = run(sys.executable, "-c", script, cwd=REPOSITORY / "client/python")
    assert said == 2 * 'no job named "gemm" has a best, 1 thread\n'


def test_pip_installs_it_and_it_runs_on_its_default_without_tunefleet(folder: Path) -> None:
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", "install"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    run(*pip, *offline, "--target", folder, REPOSITORY / "client/python")
    assert (folder / "tunefleet/py.typed").exists()
    script = (
        "import sys, tunefleet\n"
        "best = tunefleet.get_best_config('gemm', {'n': 1}, {'on': True}, deadline_ms=0)\n"
        "print(best.source, best.flags, 'numpy' in sys.modules)"
    )
    said = run(sys.executable, "-c", script, env={"PATH": "", "HOME": str(folder)}, cwd=folder)
    assert said == "default ['-Don=1'] False\n"


def test_bests_export_for_vllm(host: Tunectl, use: Use) -> None:
    use(host)
    source = "float f(int m) { return 1 + (tile - m) * (tile - m); }"
    job = {"workloads": {"M": [16, 2], "N": [8, 9]}, "measure": {"timer": "returned"}}
    arguments = {"m": {"type": "int32", "value": "M"}}
    parameters = {"tile": [2, 16], "maxnreg": ["default"]}  # As for a config that lacks it.
    tunefleet.tune(source, "f", arguments, parameters, language="c", **job)
    assert "differ in M, N" in host.run("export", "f", "--format=vllm", status=2).stderr
    exported = host.json("export", "f", "--format=vllm", "--workload=N=8")
    assert list(exported.items()) == [("2", {"tile": 2}), ("16", {"tile": 16})]
