"""`tunectl selftest`, and the GPU row of the benchmark, on the double of the driver."""

import importlib.util
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import psutil
import pytest

from harness.cli import Tunectl
from harness.installed import NVCC
from harness.processes import BIN_DIR, PATIENCE_S, REPOSITORY, is_alive, wait_until

CHECKS = ["conformance", "server", "planted_faults", "hang", "illegal_access", "gemm", "lookup"]

# ctest runs the whole conformance suite on every backend. Here a few of its tests will do.
FEW_TESTS = {"GTEST_TOTAL_SHARDS": "8", "GTEST_SHARD_INDEX": "1"}


def failed_checks(device: dict[str, Any]) -> dict[str, str]:
    more = ["nvcc"] if NVCC and device["backend"] == "cuda" else []
    assert [check["name"] for check in device["checks"]] == CHECKS + more
    return {check["name"]: check["detail"] for check in device["checks"] if not check["ok"]}


def assert_nothing_is_left(tunectl: Tunectl) -> None:
    assert not tunectl.home.exists()
    assert not any(Path(tunectl.env["TMPDIR"]).iterdir())


def test_it_tells_a_faulty_card_from_its_twin_and_leaves_the_user_alone(
    tunectl: Tunectl, cuda_double: dict[str, str], folder: Path
) -> None:
    tunectl.env |= cuda_double | FEW_TESTS
    tunectl.env |= {
        "CUDA_VISIBLE_DEVICES": "0,1",
        "TUNEFLEET_DOUBLE_NODE": str(folder),
        "TUNEFLEET_DOUBLE_EXCLUSIVE": "1",
        "TUNEFLEET_DOUBLE_CARDS": "a100,a100",
        "TUNEFLEET_DOUBLE_FAULT": "lost_block",
        "TUNEFLEET_DOUBLE_FAULTY_CARD": "1",
    }
    user = tunectl.having(
        server=f"unix:{folder}/nothing",
        token="a-secret",
        database_url=f"host={folder}/nothing password=a-secret",
        work_dir=tunectl.home / "work",
        lookup_cache=tunectl.home / "answers",
    )
    report = user.json("selftest", "--devices", "cuda,host:0", "--timeout", 600, status=1)

    good, faulty, host = report["devices"]
    assert (good["backend"], good["name"], host["backend"]) == ("cuda", faulty["name"], "host")
    assert failed_checks(good) == failed_checks(host) == {}
    assert set(failed_checks(faulty)) >= set(CHECKS[2:])
    assert "wrong_result" in failed_checks(faulty)["gemm"]
    assert not report["ok"]
    assert "a-secret" not in str(report)
    assert_nothing_is_left(tunectl)


def test_it_passes_on_pocl_and_says_what_is_missing(tunectl: Tunectl) -> None:
    tunectl.env |= FEW_TESTS
    report = tunectl.run("selftest", "--devices", "opencl:0,cuda", "--timeout", 600).stdout
    assert [line.split()[1] for line in report.splitlines() if line.startswith("  ok")] == CHECKS
    for fact in ("glibc", "PostgreSQL", "pocl", "cuda  not tested", "PASSED on 1 device"):
        assert fact in report


def test_mig_instances_that_hang_fail_in_time(
    tunectl: Tunectl, cuda_double: dict[str, str]
) -> None:
    tunectl.env |= cuda_double | {
        "TUNEFLEET_DOUBLE_FAULT": "hang",
        "TUNEFLEET_DOUBLE_CARDS": "a100/3",
    }
    del tunectl.env["CUDA_VISIBLE_DEVICES"]
    parts = tunectl.json("selftest", "--devices", "cuda", "--timeout", 2, status=1)["devices"]
    assert [[check["ok"] for check in part["checks"]] for part in parts] == 3 * [[False, False]]
    assert_nothing_is_left(tunectl)


def test_a_driver_that_cannot_be_used_is_a_failure(
    tunectl: Tunectl, cuda_double: dict[str, str]
) -> None:
    tunectl.env |= cuda_double | {"TUNEFLEET_DOUBLE_CUDA_VERSION": "11080"}
    (cuda,) = tunectl.json("selftest", "--devices", "cuda", status=1)["missing"]
    assert not cuda["ok"]
    assert "too old" in cuda["reason"]


def test_ctrl_c_leaves_no_process_and_no_file(tunectl: Tunectl) -> None:
    tunectl.env |= FEW_TESTS
    with tunectl.spawn("selftest", "--devices", "host:0", "--timeout", 600) as selftest:
        assert selftest.stderr
        next(line for line in selftest.stderr if "server: ok" in line)
        started = psutil.Process(selftest.pid).children(recursive=True)
        assert "postgres" in {each.name() for each in started if is_alive(each)}
        selftest.send_signal(signal.SIGINT)
        assert selftest.wait(PATIENCE_S) == -signal.SIGINT
    wait_until(lambda: not any(map(is_alive, started)), "its processes are gone")
    assert_nothing_is_left(tunectl)


def test_the_gpu_row_runs_at_a_tiny_size(tunectl: Tunectl, cuda_double: dict[str, str]) -> None:
    if not importlib.util.find_spec("cuda"):
        pytest.skip("Kernel Tuner needs the package cuda-bindings")
    paths = [REPOSITORY / "tests/doubles/python", *sys.path]
    env = tunectl.env | cuda_double | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    env["TUNEFLEET_DOUBLE_UTILIZATION"] = "37"
    row = [REPOSITORY / "bench/run.py", "gpu", "--gpu-size=16", "--pairs=1", f"--bin-dir={BIN_DIR}"]
    done = subprocess.run(
        [sys.executable, *row], env=env, capture_output=True, text=True, check=False
    )
    assert done.stdout.count("the winners, timed again") == 2, done.stderr
    assert done.stdout.count("37%") == 4
