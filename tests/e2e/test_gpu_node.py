"""Whole agents on nodes with MIG, exclusive-process mode and AMD cards, all from tests/doubles."""

import json
import sys

import pytest

from harness.processes import BIN_DIR

# Opens a context as any CUDA program would.
CUDA_PROGRAM = """
import ctypes
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
print('{"time_ms": 1}')
"""

VARIABLES = ["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"]
TELLING_PROGRAM = f"""
import json, os
print(json.dumps({{"time_ms": 1}} | {{name: int(os.environ[name]) for name in {VARIABLES}}}))
"""


def kernel_job(folder):
    (folder / "k.cu").write_text("__global__ void k(int* y) { *y = 1; __nanosleep(x * 100000); }")
    job = {
        "kernel": {"file": "k.cu", "entry": "k"},
        "parameters": {"x": [1, 2]},
        "launch": {"block": [1], "grid": [1]},
        "arguments": [{"name": "y", "type": "int32", "size": 1, "access": "write"}],
    }
    (folder / "kernel.json").write_text(json.dumps(job))
    return folder / "kernel.json"


def program_job(folder, source, toolkit):
    (folder / "program.py").write_text(source)
    run = [sys.executable, "-S", "program.py"]
    job = {
        "command": {"files": ["program.py"], "run": run, "toolkit": toolkit},
        "parameters": {"x": [1]},
    }
    (folder / "program.json").write_text(json.dumps(job))
    return folder / "program.json"


def statuses_of(fleet, job, *flags):
    status = fleet.tunectl.submit(job, *flags)
    return {trial["status"] for trial in fleet.tunectl.trials(status["id"])}


def test_an_agent_offers_every_mig_instance_and_the_whole_cards(fleet, cuda_double, folder):
    fleet.start_server()
    instances = [f"MIG-d00b1e0{n}-0000-0000-0000-000000005000" for n in (1, 2)]
    cards = {
        "TUNEFLEET_DOUBLE_CARDS": "a100/2,t4",
        "CUDA_VISIBLE_DEVICES": ",".join([*instances, "1"]),
    }
    fleet.start_agent(devices="cuda:1,cuda:2", env=cuda_double | cards)
    results = fleet.tunectl.submit(kernel_job(folder))["results"]
    assert {result["device"].split(" (")[0]: result["config"] for result in results} == {
        "NVIDIA A100 Double MIG 1g.1gb": {"x": 1},
        "NVIDIA T4 Double": {"x": 1},
    }


def test_an_idle_worker_leaves_an_exclusive_card_to_programs_and_agents(fleet, cuda_double, folder):
    fleet.start_server()
    env = cuda_double | {"TUNEFLEET_DOUBLE_NODE": str(folder), "TUNEFLEET_DOUBLE_EXCLUSIVE": "1"}
    locks = ["--lock-dir", folder / "locks"]
    fleet.start_agent(*locks, devices="cuda", allow=None, env=env)
    assert statuses_of(fleet, kernel_job(folder)) == {"ok"}

    # Only the second agent may run the program, and then either runs the kernel.
    second = fleet.start_agent(*locks, devices="cuda", allow="command", env=env)
    assert statuses_of(fleet, program_job(folder, CUDA_PROGRAM, "cuda")) == {"ok"}
    assert statuses_of(fleet, kernel_job(folder), "--remeasure") == {"ok"}
    assert statuses_of(fleet, program_job(folder, CUDA_PROGRAM, "cuda"), "--remeasure") == {"ok"}
    assert "UNAVAILABLE" not in second.output()


@pytest.mark.parametrize(("inherited", "ordinal"), [({}, 1), ({"GPU_DEVICE_ORDINAL": "0,2"}, 2)])
def test_a_program_is_shown_the_leased_amd_card(fleet, folder, inherited, ordinal):
    fleet.start_server()
    cards = {
        "OPENCL_LAYERS": str(BIN_DIR.parent / "tests/doubles/libopencl_double.so"),
        "POCL_DEVICES": "basic basic basic",
        "TUNEFLEET_DOUBLE_OPENCL": "amd",
        "TUNEFLEET_DOUBLE_CARDS": "a100,a100,a100",
    }
    fleet.start_agent(devices="opencl:1", env=cards | inherited)
    status = fleet.tunectl.submit(program_job(folder, TELLING_PROGRAM, "opencl"))
    (trial,) = fleet.tunectl.trials(status["id"])
    assert [trial["metrics"][name] for name in VARIABLES] == [ordinal] * 3


def test_a_hip_program_is_shown_the_leased_card(fleet, folder, hip_double):
    fleet.start_server()
    cards = {"TUNEFLEET_DOUBLE_CARDS": "a100,a100,a100", "HIP_VISIBLE_DEVICES": "0,2"}
    fleet.start_agent(devices="hip:1", env=hip_double | cards)
    status = fleet.tunectl.submit(program_job(folder, TELLING_PROGRAM, "hip"))
    (trial,) = fleet.tunectl.trials(status["id"])
    assert [trial["metrics"][name] for name in VARIABLES] == [2] * 3
