"""CUDA jobs through the whole pipeline: the real NVRTC, and the doubles of the driver and NVML."""

import json

import pytest

from harness.jobs import by_x, counts, statuses, winner
from harness.processes import wait_until

SOURCE = """
#include <stdint.h>
__constant__ float factor[1];

namespace demo {
template <typename T>
__global__ void scale(T* out, const T* in, int32_t n) {
  extern __shared__ float tile[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[16000 + threadIdx.x] = in[i];
  __syncthreads();
  BODY;
  if (i < n) out[i] = factor[0] * tile[16000 + (threadIdx.x ^ 1)];
}
}
"""


def cuda_job(folder, body, x, settings=None, **keys):
    """A kernel that runs `body` in each thread, for each value of the constant `x`."""
    (folder / "scale.cu").write_text(SOURCE.replace("BODY", body))
    device_settings = {
        name: {"values": values, "as": "device_setting"}
        for name, values in (settings or {}).items()
    }
    job = {
        "kernel": {"file": "scale.cu", "entry": "demo::scale<float>"},
        "parameters": {"x": {"values": list(x), "as": "constexpr"}} | device_settings,
        "launch": {"block": [32], "threads": [64], "shared_bytes": 65536},
        "arguments": [
            {"name": "out", "type": "float32", "size": 64, "access": "write"},
            {"name": "in", "type": "float32", "size": 64},
            {"name": "n", "type": "int32", "value": 64},
            {"name": "factor", "type": "float32", "size": 1, "fill": 3, "symbol": "factor"},
        ],
    }
    (folder / "job.json").write_text(json.dumps(job | keys))
    return folder / "job.json"


@pytest.fixture
def start_gpus(fleet, cuda_double):
    """Starts an agent for the double's cards. `cards="h100"` sets TUNEFLEET_DOUBLE_CARDS."""
    fleet.start_server()

    def start(allow=None, **steering):
        env = {f"TUNEFLEET_DOUBLE_{name.upper()}": str(value) for name, value in steering.items()}
        env = cuda_double | env | {"CUDA_VISIBLE_DEVICES": "0,1"}
        return fleet.start_agent(devices="cuda", allow=allow, env=env)

    return start


def test_the_planted_winner_wins_and_each_fault_costs_one_trial(fleet, start_gpus, folder):
    start_gpus()
    body = """
  __nanosleep(x == 7 ? 100000 : 300000);
  if (x == 1) out[1LL << 40] = 0;
  if (x == 2) assert(n == 0);
  if (x == 3) while (*(volatile const T*)in >= 0) {}
  if (x == 4) n = 63;
  if (x == 5) out[n] = 0;
  static_assert(x != 6, "planted")"""
    job = cuda_job(folder, body, range(8), baseline={"x": 0}, measure={"timeout": "3s"})
    status = fleet.tunectl.submit(job)

    trials = fleet.tunectl.trials(status["id"])
    assert statuses(trials) == dict(
        enumerate(
            [
                "ok",
                "crashed",
                "crashed",
                "timeout",
                "wrong_result",
                "wrong_result",
                "compile_error",
                "ok",
            ]
        )
    )
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in by_x(trials)[1]["message"]
    assert "scale.cu(19)" in by_x(trials)[6]["message"]
    assert by_x(trials)[7]["metrics"]["registers"] > 0
    assert by_x(trials)[7]["metrics"]["spill_bytes"] == 0
    (result,) = status["results"]
    assert result["config"] == {"x": 7}
    assert result["time_ms"] == pytest.approx(0.103, abs=0.001)  # With no launch latency.
    flags = ["--device", result["device"], "--toolkit", result["toolkit"]]
    assert fleet.tunectl.best(job, *flags)["match"] == "exact"


def test_one_job_tunes_every_model(fleet, start_gpus, folder):
    start_gpus(cards="a100,h100")
    job = cuda_job(folder, "__nanosleep(x * 10 == __CUDA_ARCH__ ? 10000 : 20000)", [80, 90])
    results = fleet.tunectl.submit(job)["results"]
    winners = {result["device"].split()[1]: result["config"]["x"] for result in results}
    assert winners == {"A100": 80, "H100": 90}


def test_nothing_is_reused_under_a_new_driver(fleet, start_gpus, folder):
    agent = start_gpus(cuda_version=13000)
    job = cuda_job(folder, "__nanosleep(10000 * x)", [1, 2])
    assert counts(fleet.tunectl.submit(job)) == (2, 0)
    assert counts(fleet.tunectl.submit(job)) == (0, 2)
    agent.stop()
    start_gpus(cuda_version=13010)
    assert counts(fleet.tunectl.submit(job)) == (2, 0)


def test_throttled_samples_do_not_count(fleet, start_gpus, folder):
    agent = start_gpus(throttle_every=2)
    job = cuda_job(folder, "__nanosleep(100000 * x)", [1, 2])
    (result,) = fleet.tunectl.submit(job)["results"]
    assert result["time_ms"] == pytest.approx(0.103, abs=0.001)

    agent.stop()
    start_gpus(throttle_every=1)
    status = fleet.tunectl.submit(job, "--remeasure", status=1)
    assert set(statuses(fleet.tunectl.trials(status["id"])).values()) == {"bad_timing"}


def test_the_frugal_clock_wins_on_energy_and_settings_are_put_back(fleet, start_gpus, folder):
    changed = folder / "settings"
    changed.mkdir()
    start_gpus(allow="device_settings", settings=changed)
    settings = {"sm_clock_mhz": [1400, 900], "power_limit_w": [399]}
    job = cuda_job(folder, "__nanosleep(100000)", [0], settings, objective={"minimize": "energy_j"})
    status = fleet.tunectl.submit(job)
    assert winner(status)["sm_clock_mhz"] == 900
    for trial in fleet.tunectl.trials(status["id"]):
        assert trial["metrics"]["sm_clock_mhz"] == pytest.approx(
            trial["config"]["sm_clock_mhz"], abs=5
        )
    wait_until(lambda: not any(changed.iterdir()), "the settings are put back")


def test_settings_are_put_back_after_the_agent_is_killed(fleet, start_gpus, folder):
    changed = folder / "settings"
    changed.mkdir()
    agent = start_gpus(allow="device_settings", settings=changed)
    body = "while (*(volatile const T*)in >= 0) {}"
    fleet.tunectl.detach(cuda_job(folder, body, [0], {"power_limit_w": [150]}))
    wait_until((changed / "0.power_limit_mw").exists, "the power limit is lowered")
    agent.kill()
    wait_until(lambda: not any(changed.iterdir()), "the settings are put back")
