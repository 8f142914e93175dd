"""A lookup leaves a program's CUDA as it found it, and the program may fork at any moment."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from harness.cli import Tunectl
from harness.fleet import Fleet
from harness.installed import run, skip_under_sanitizers
from harness.jobs import ScriptedJob
from harness.processes import BIN_DIR, REPOSITORY

PRELUDE = """
import ctypes, os, sys, threading, tunefleet

def ask(kernel="wait", **query):
    best = tunefleet.get_best_config(kernel, deadline_ms=60_000, **query)
    os.write(1, f"{best.config.get('x')} {best.match}\\n".encode())

def use_card(index):
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), index) == 0
    assert cuda.cuCtxSetCurrent(context) == 0

def in_child(work):
    if (child := os.fork()) == 0:
        work()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def said_by(script: str, env: dict[str, str]) -> list[str]:
    skip_under_sanitizers()
    paths = {"PYTHONPATH": str(REPOSITORY / "client/python"), "TUNEFLEET_BIN_DIR": str(BIN_DIR)}
    return run(sys.executable, "-c", PRELUDE + script, env=env | paths).splitlines()


def test_a_cuda_lookup_follows_the_program(
    fleet: Fleet, cuda_double: dict[str, str], folder: Path
) -> None:
    cards = cuda_double | {"TUNEFLEET_DOUBLE_CARDS": "a100,h100", "CUDA_VISIBLE_DEVICES": "0,1"}
    fleet.start_server()
    fleet.start_agent(devices="cuda", env=cards)
    source = "__global__ void wait() { __nanosleep(x * 10 == __CUDA_ARCH__ ? 10000 : 20000); }"
    job = {
        "kernel": {"source": source, "entry": "wait", "language": "cuda"},
        "parameters": {"x": [80, 90]},
        "launch": {"block": [1], "grid": [1]},
        "verify": False,
    }
    (folder / "job.json").write_text(json.dumps(job))
    fleet.tunectl.submit(folder / "job.json")
    env = fleet.tunectl.env | cards
    a100, h100 = "80 exact", "90 exact"

    # Its workers can still start CUDA, and each may choose its card.
    workers = """
ask()
assert "libcuda" not in open("/proc/self/maps").read()
ctypes.CDLL("libcuda.so.1")
ask(device_index=1)
in_child(lambda: (use_card(1), ask()))
os.environ["CUDA_VISIBLE_DEVICES"] = "1"
in_child(lambda: (ask(), use_card(0), ask()))
"""
    assert said_by(workers, env) == [a100, h100, h100, h100, h100]

    # The current device is the calling thread's.
    threads = """
use_card(1)
ask()
ask(device_index=0)
other = threading.Thread(target=lambda: (use_card(0), ask()))
other.start()
other.join()
ask()
"""
    assert said_by(threads, env) == [h100, a100, a100, h100]

    # The driver refuses everything in this child, which can ask all the same.
    spoilt = """
use_card(0)
in_child(lambda: (print(ctypes.CDLL("libcuda.so.1").cuInit(0), flush=True), ask()))
"""
    assert said_by(spoilt, env) == ["3", a100]

    # The library also works where it was shipped without the programs.
    (folder / "alone").mkdir()
    shutil.copy(next(BIN_DIR.parent.rglob("libtunefleet.so.1")), folder / "alone")
    alone = f"tunefleet._library.find_library = lambda: '{folder}/alone/libtunefleet.so.1'; ask()"
    assert said_by(alone, env | {"PATH": ""}) == [a100]

    # A program needs no NVRTC. Under this driver, that of CUDA 13 is as good as none.
    old_driver = env | {"TUNEFLEET_DOUBLE_CUDA_VERSION": "12000"}
    tunectl = Tunectl(folder, old_driver)
    if any(each["backend"] == "cuda" for each in tunectl.json("doctor")["devices"]):
        pytest.skip("the last part needs a node without NVRTC 12")
    said = said_by("ask(); use_card(1); ask()", old_driver)
    assert said == ["80 other_toolkit", "90 other_toolkit"]
    assert tunectl.best("wait")["config"] == {"x": 80}


def test_an_opencl_lookup_starts_no_driver_in_the_program(fleet: Fleet) -> None:
    fleet.start_server()
    script = """
print(tunefleet.get_best_config("gemm", backend="opencl", deadline_ms=60_000).note)
assert "libOpenCL" not in open("/proc/self/maps").read()
"""
    assert said_by(script, fleet.tunectl.env) == ['no job named "gemm" has a best']


def test_a_fork_neither_waits_for_a_silent_server_nor_shares_the_wait(fleet: Fleet) -> None:
    fleet.start_server()
    script = f"""
import socket
with socket.socket(socket.AF_UNIX) as silent:
    silent.bind("{fleet.folder}/silent")
    silent.listen()
    query = dict(kernel="gemm", backend="host", server="unix:{fleet.folder}/silent")
    waiting = threading.Thread(target=ask, kwargs=query)
    waiting.start()
    with silent.accept()[0] as call:
        call.recv(1)
        in_child(lambda: print(tunefleet.get_best_config(
            "gemm", backend="host", deadline_ms=60_000).note, flush=True))
        assert waiting.is_alive()
"""
    assert said_by(script, fleet.tunectl.env) == ['no job named "gemm" has a best', "None none"]


@pytest.mark.parametrize("source", ["server", "file"])
def test_children_forked_beside_lookups_all_get_theirs(fleet: Fleet, source: str) -> None:
    skip_under_sanitizers()
    fleet.start_server()
    fleet.start_agent()
    fleet.tunectl.submit(ScriptedJob(fleet.folder / "job", "return 1;", [1]).file)
    env = dict(fleet.tunectl.env)
    if source == "file":
        fleet.tunectl.run("export", "--output", fleet.folder / "bests.json")
        env |= {"TUNEFLEET_SERVER": "", "TUNEFLEET_BESTS": str(fleet.folder / "bests.json")}
    library = next(BIN_DIR.parent.rglob("libtunefleet.so"))
    program = fleet.folder / "forks"
    run(
        "gcc",
        Path(__file__).parent / "programs/forks.c",
        f"-I{REPOSITORY}/client/lib/include",
        library,
        f"-Wl,-rpath,{library.parent}",
        "-pthread",
        "-o",
        program,
    )
    # Each start forks amid the first uses, and the long run amid the usual ones.
    for count in (3, 3, 3, 3, 300):
        assert run(program, "scripted", count, env=env) == f"{count}\n"
