"""HIP jobs: the real hiprtc, and the double of the HIP runtime."""

import json
import sys
from pathlib import Path
from typing import Any

import pytest

from harness.cli import Tunectl
from harness.fleet import Fleet
from harness.installed import run, skip_under_sanitizers
from harness.processes import BIN_DIR, CASES, REPOSITORY

CASE = CASES / "modern/hip/job.yaml"


def hip_job(folder: Path, source: str, values: list[int], **keys: Any) -> Path:
    (folder / "k.hip").write_text(source)
    job = {
        "name": "k",
        "kernel": {"file": "k.hip", "entry": "k"},
        "parameters": {"v": values},
        "launch": {"block": [64], "grid": [1]},
        "arguments": [{"name": "out", "type": "float32", "size": 64, "access": "write"}],
    }
    (folder / "job.json").write_text(json.dumps(job | keys))
    return folder / "job.json"


@pytest.fixture
def compiler(tunectl: Tunectl, rocm: Path) -> Tunectl:
    """tunectl on a machine with ROCm and no GPU."""
    tunectl.env |= {"ROCM_PATH": str(rocm), "ROCR_VISIBLE_DEVICES": ""}
    return tunectl


def test_the_case_passes_check_without_a_gpu(compiler: Tunectl) -> None:
    (built,) = compiler.json("check", CASE, "--arch", "gfx90a")["compilations"]
    assert (built["device"], built["status"]) == ("any gfx90a GPU", "ok")
    assert built["toolkit"] == "hiprtc 6.3"
    assert built["metrics"]["registers"] > 0
    assert built["metrics"]["spill_bytes"] == 0


def test_an_architecture_that_would_crash_hiprtc_is_refused(compiler: Tunectl) -> None:
    for architecture, cause in {
        "gfx950": "hiprtc 6.3 does not compile for gfx950",
        "sm_90": "not a HIP architecture",
    }.items():
        done = compiler.run("check", CASE, "--arch", architecture, status=None)
        assert done.returncode in (1, 2)
        assert cause in done.stdout + done.stderr


def test_the_real_runtime_has_every_function_that_is_called(compiler: Tunectl, rocm: Path) -> None:
    skip_under_sanitizers()
    compiler.env["LD_PRELOAD"] = str(rocm / "lib/libstdc++.so.6")  # Debian's is too old for it.
    (hip,) = (each for each in compiler.json("doctor")["missing"] if each["backend"] == "hip")
    assert hip["reason"] == "the HIP runtime shows no GPU"


def test_a_source_includes_what_it_does_under_hipcc(compiler: Tunectl, folder: Path) -> None:
    headers = """hip/hip_runtime.h hip/hip_fp16.h hip/hip_cooperative_groups.h algorithm array
        cassert cfloat climits cmath cstddef cstdint cstdio limits type_traits utility"""
    source = "".join(f"#include <{header}>\n" for header in headers.split())
    source += """
struct Pair { char first; int second; };
extern "C" __global__ void k(float* out) {
  static_assert(std::is_same_v<std::conditional_t<v, std::uint8_t, int>, unsigned char>);
  static_assert(offsetof(Pair, second) == 4 && INT_MAX == INT32_MAX);
  assert(hipThreadIdx_x < 64);
  const std::array<float, 2> ends = {-INFINITY, std::numeric_limits<float>::max()};
  float sum = std::min(std::tanh(*out), ends[1]) + M_PI * FLT_EPSILON + __shfl_down(*out, 1);
  if (sum < 0) printf("%f", sum);
  cooperative_groups::this_thread_block().sync();
  out[threadIdx.x] = __half2float(__float2half(std::move(sum)));
}"""
    (built,) = compiler.json("check", hip_job(folder, source, [1]))["compilations"]
    assert (built["status"], built["warnings"]) == ("ok", "")


def test_each_fault_costs_one_trial(fleet: Fleet, hip_double: dict[str, str], folder: Path) -> None:
    fleet.start_server()
    fleet.start_agent(devices="hip", env=hip_double)
    source = """#include <hip/hip_runtime.h>
__global__ void k(float* out) {
#if v == 1
#pragma clang __debug crash
#endif
  static_assert(v != 2, "planted");
  if (v == 3) out[1LL << 40] = 0;
  if (v == 4) out[64] = 0;
  for (long long start = wall_clock64(); wall_clock64() - start < (v == 5 ? 10000 : 30000);) {}
  out[threadIdx.x] = threadIdx.x;
}"""
    job = hip_job(folder, source, list(range(6)), baseline={"v": 0})
    status = fleet.tunectl.submit(job)
    trials = sorted(fleet.tunectl.trials(status["id"]), key=lambda trial: trial["config"]["v"])
    expected = ["ok", "compile_error", "compile_error", "crashed", "wrong_result", "ok"]
    assert [trial["status"] for trial in trials] == expected
    assert "the compiler crashed" in trials[1]["message"]
    assert "k.hip:6:" in trials[2]["message"]
    assert "Memory access fault" in trials[3]["message"]
    (result,) = status["results"]
    assert (result["config"], result["toolkit"]) == ({"v": 5}, "hiprtc 6.3")
    assert result["time_ms"] == pytest.approx(0.103, abs=0.002)  # With no launch latency.

    # The program's second card is of another model. A lookup does not start the program's runtime.
    program = f"""
import ctypes, os, tunefleet
ask = lambda: print(tunefleet.get_best_config("k", deadline_ms=60_000).match == "exact", flush=True)
hip = ctypes.CDLL("{hip_double["ROCM_PATH"]}/lib/libamdhip64.so.6")
ask()
if os.fork() == 0:
    assert hip.hipSetDevice(1) == 0
    ask()
    assert hip.hipSetDevice(0) == 0
    ask()
    os._exit(0)
assert os.wait()[1] == 0
"""
    skip_under_sanitizers()
    env = fleet.tunectl.env | hip_double | {"TUNEFLEET_DOUBLE_CARDS": "a100,t4"}
    env |= {"PYTHONPATH": str(REPOSITORY / "client/python"), "TUNEFLEET_BIN_DIR": str(BIN_DIR)}
    assert run(sys.executable, "-c", program, env=env).split() == ["True", "False", "True"]


@pytest.mark.parametrize("bus_step", ["1", "0"])
def test_hip_and_opencl_agree_on_names_and_locks(
    tunectl: Tunectl, hip_double: dict[str, str], bus_step: str
) -> None:
    tunectl.env |= hip_double | {
        "OPENCL_LAYERS": str(BIN_DIR.parent / "tests/doubles/libopencl_double.so"),
        "POCL_DEVICES": "basic basic",
        "TUNEFLEET_DOUBLE_OPENCL": "amd",
        "TUNEFLEET_DOUBLE_CARDS": "a100,a100",
        "TUNEFLEET_DOUBLE_BUS_STEP": bus_step,
    }
    cards = [each for each in tunectl.json("doctor")["devices"] if each["backend"] != "host"]
    assert [card["backend"] for card in cards] == ["hip", "hip", "opencl", "opencl"]
    names = [(card["device"], card["architecture"], card["uuid"]) for card in cards]
    assert names[:2] == names[2:]
    assert names[0] != names[1]


def test_cards_that_hiprtc_does_not_know_fail_selftest(
    tunectl: Tunectl, hip_double: dict[str, str]
) -> None:
    tunectl.env |= hip_double | {"TUNEFLEET_DOUBLE_AMD_TARGET": "gfx950:sramecc+:xnack-"}
    (hip,) = tunectl.json("selftest", "--devices", "hip", status=1)["missing"]
    assert (hip["ok"], hip["reason"]) == (False, "hiprtc 6.3 does not compile for gfx950")
