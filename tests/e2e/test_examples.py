"""Every job in examples/ is tuned by a confined agent, and shows what the README there says.

Most searches are cut short. The double of the CUDA driver interprets kernels, so it gets small
workloads.
"""

import re
import shutil
import subprocess
import sys

import pytest

from harness.installed import needs_nvcc
from harness.processes import EXAMPLES


def tune(tunectl, job, count, verified, *flags):
    """Returns the status and the trials of a job all of whose `count` trials have to be ok."""
    status = tunectl.submit(EXAMPLES / job, *flags)
    trials = tunectl.trials(status["id"])
    assert [(trial["status"], trial["message"]) for trial in trials] == [("ok", "")] * count
    assert {result["verified"] for result in status["results"]} == {verified}
    for result in status["results"]:
        best = tunectl.best(EXAMPLES / job, **result["workload"])
        assert (best["match"], best["config"]) == ("exact", result["config"])
    return status, trials


def compilations(trials):
    return sum(trial["compile_ms"] > 0 for trial in trials)


def workloads(status, name):
    return sorted(result["workload"][name] for result in status["results"])


def generated(example, script, folder):
    """A copy of an example in which its script has run."""
    copy = shutil.copytree(EXAMPLES / example, folder / example)
    subprocess.run([sys.executable, copy / script], check=True)
    return copy


def edited(job, folder, changes):
    """A copy of an example's job file, in which each key of `changes` gives way to its value."""
    source = EXAMPLES / job
    copy = shutil.copytree(source.parent, folder / source.parent.name, dirs_exist_ok=True)
    text = source.read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    (copy / source.name).write_text(text)
    return copy / source.name


@pytest.fixture
def service(fleet):
    fleet.start_server()
    fleet.start_agent(devices="cpu", confined=True)
    return fleet.tunectl


@pytest.fixture
def host(fleet):
    fleet.start_server()
    fleet.start_agent(confined=True)
    return fleet.tunectl


@pytest.fixture
def gpu(fleet, folder, cuda_double):
    (folder / "settings").mkdir()
    env = cuda_double | {"TUNEFLEET_DOUBLE_SETTINGS": str(folder / "settings")}
    fleet.start_server()
    env["TUNEFLEET_WORKER_READ"] = env["TUNEFLEET_DOUBLE_SETTINGS"]
    fleet.start_agent(devices="cuda", allow="device_settings", env=env, confined=True)
    fleet.tunectl.env |= cuda_double
    return fleet.tunectl


def test_each_example_is_listed_and_tested():
    folders = {path.name for path in EXAMPLES.iterdir() if path.is_dir()}
    assert set(re.findall(r"^\| \[(\w+)\]", (EXAMPLES / "README.md").read_text(), re.M)) == folders
    jobs = folders - {"application"}  # That one is test_library.py's.
    assert {f"test_{name}" for name in jobs} <= set(globals())


def test_gemm(service):
    tune(service, "gemm", 4, "baseline", "--max-trials", 4)


def test_fortran(host):
    status, _ = tune(host, "fortran", 9, "baseline")
    assert status["searches"][0]["baseline"] == {"block_i": 1024, "block_j": 1024}


def test_types(host):
    tune(host, "types", 3, "baseline")


def test_openacc(host):
    _, trials = tune(host, "openacc", 4, "baseline")
    assert max(trial["samples"] for trial in trials) == 9


def test_stencil(host):
    status, trials = tune(host, "stencil", 10, "baseline", "--max-trials", 10)
    assert compilations(trials) == 1
    for trial in trials:
        rows, columns, threads = trial["config"].values()
        assert (1024 // rows) * (1024 // columns) >= threads
    (result,) = status["results"]
    assert result["metrics"]["gpoints_per_s"] == pytest.approx(1024**2 / result["time_ms"] / 1e6)


def test_compaction(service):
    _, trials = tune(service, "compaction", 4, "baseline", "--max-trials", 4)
    assert len({trial["config"]["chunk"] for trial in trials}) > 1


def test_reduction(service):
    status, _ = tune(service, "reduction", 4, "reference", "--max-trials", 4)
    config = status["results"][0]["config"]
    steps = service.best(EXAMPLES / "reduction")["launch"]["steps"]
    assert [step["grid"] for step in steps] == [[config["blocks"]], [1]]


def test_spmv(service, folder):
    job = generated("spmv", "make_data.py", folder)
    status, trials = tune(service, job, 2 * 3, "expected", "--max-trials", 3)
    assert workloads(status, "matrix") == ["long_rows", "short_rows"]
    for trial in trials:
        values = {"short_rows": 8000, "long_rows": 200000}[trial["workload"]["matrix"]]
        assert trial["metrics"]["gflops"] == pytest.approx(2 * values / trial["time_ms"] / 1e6)

    # Another matrix's values under the same name: the data is checked, and nothing is reused.
    values = job / "data/short_rows/values.bin"
    values.write_bytes(bytes(values.stat().st_size))
    again = service.submit(job, "--max-trials", 1, status=1)
    failed = [trial for trial in service.trials(again["id"]) if trial["status"] != "ok"]
    assert {(trial["workload"]["matrix"], trial["status"]) for trial in failed} == {
        ("short_rows", "wrong_result")
    }


def test_generated_sources(service, folder):
    job = generated("generated_sources", "generate.py", folder)
    _, trials = tune(service, job, 6, "baseline")
    assert {trial["config"]["network"] for trial in trials} == {"insertion", "odd_even", "bitonic"}


def assert_shared_winner(status, weights):
    (search,) = status["searches"]
    results = sorted(status["results"], key=lambda result: result["workload"]["n"])
    (winner,) = (each for each in search["finalists"] if each["config"] == results[0]["config"])
    assert all(result["config"] == winner["config"] for result in results)
    speedups = [result["speedup"] for result in results]
    mean = sum(w * speedup for w, speedup in zip(weights, speedups, strict=True)) / sum(weights)
    assert winner["speedup"] == pytest.approx(mean, rel=1e-3)
    assert winner["worst_speedup"] == pytest.approx(min(speedups))
    assert winner["best_speedup"] == pytest.approx(max(speedups))


def test_shared_winner(host):
    status, trials = tune(host, "shared_winner", 3 * 6, "baseline", "--max-trials", 6)
    assert compilations(trials) == 6
    assert_shared_winner(status, weights=[1, 2, 1])


def test_sections(host):
    status, trials = tune(host, "sections", 2 * 4, "baseline")
    assert compilations(trials) == 4
    for trial in trials:
        metrics = trial["metrics"]
        assert trial["time_ms"] == pytest.approx(metrics["count_ms"] + metrics["move_ms"])
        assert 0 < metrics["share_of_counting"] < 1
    assert_shared_winner(status, weights=[0.6, 0.98])


def test_cmake_benchmark(host):
    status, trials = tune(host, "cmake_benchmark", 2 * 2, "none", "--max-trials", 2)
    assert workloads(status, "n") == [256, 65536]
    assert compilations(trials) == len({trial["config"]["copies"] for trial in trials})
    for trial in trials:
        assert trial["samples"] == 5
        assert trial["metrics"]["gb_per_s"] > 0


def test_convolution(gpu, folder):
    job = edited("convolution/job.yaml", folder, {"[1024]": "[16]"})
    status, _ = tune(gpu, job, 2 * 3, "baseline", "--max-trials", 3)
    assert workloads(status, "taps") == [3, 7]


def test_texture(gpu, folder):
    _, trials = tune(gpu, edited("texture/job.yaml", folder, {"[1024]": "[16]"}), 20, "baseline")
    assert compilations(trials) == 1


def test_cuda_gemm(gpu, folder):
    # The baseline, and a config that has to opt in to its 64 KiB of shared memory.
    two = "[tile, depth, loop_unroll_factor_k] in [[1, 16, 0], [8, 64, 8]] and block == 16"
    changes = {
        "[1024]": "[128]",
        "constraints:": f'constraints:\n  - "{two}"',
        "timeout: 10s": "samples: 1",
    }
    status, trials = tune(gpu, edited("cuda_gemm/job.yaml", folder, changes), 2, "reference")
    assert status["objective"] == "gflops"
    for trial in trials:
        assert trial["metrics"]["registers"] > 0
        assert {"spill_bytes", "shared_bytes", "gflops"} <= set(trial["metrics"])


def test_cub(gpu, folder):
    job = edited("cub/job.yaml", folder, {"[1024]": "[2]", "[2048]": "[600]"})
    status, trials = tune(gpu, job, 2 * 2, "baseline", "--max-trials", 2)
    assert workloads(status, "T") == ["double", "float"]
    assert all(trial["metrics"]["shared_bytes"] > 0 for trial in trials)


@needs_nvcc
def test_whole_file(gpu, folder):
    job = edited("whole_file/job.yaml", folder, {"[16777216]": "[600]", "[1, 2, 4, 8]": "[4]"})
    _, trials = tune(gpu, job, 2, "baseline")
    assert compilations(trials) == 1


def test_energy(gpu, folder):
    small = {"[1048576]": "[32]"}
    fastest, _ = tune(gpu, edited("energy/fastest.yaml", folder, small), 4, "baseline")
    job = edited("energy/frugal.yaml", folder, small | {"[128, 512]": "[128]", "[1, 16]": "[16]"})
    frugal, trials = tune(gpu, job, 4, "baseline")
    for trial in trials:
        config, metrics = trial["config"], trial["metrics"]
        assert 0 < metrics["power_w"] <= 1.2 * config["power_limit_w"]
        assert 0 < metrics["sm_clock_mhz"] <= config["sm_clock_mhz"]
        assert metrics["gflops_per_w"] == pytest.approx(2048 * 32 / metrics["energy_j"] / 1e9)
    assert not list((folder / "settings").iterdir())
    for status, profile in ((fastest, "time_ms"), (frugal, "frugal")):
        best = gpu.best("polynomial", "--profile", profile, n=32)
        assert best["config"] == status["results"][0]["config"]


def test_struct(gpu, folder):
    job = edited("struct/job.yaml", folder, {"[16777216]": "[256]", "[1, 2, 4]": "[2]"})
    tune(gpu, job, 4, "baseline")


def test_hopper(fleet, folder, cuda_double):
    """The double cannot run these kernels, and checks their launches."""
    log = folder / "calls.jsonl"
    env = cuda_double | {"TUNEFLEET_DOUBLE_CARDS": "h100", "TUNEFLEET_DOUBLE_CALLS": str(log)}
    fleet.start_server()
    fleet.start_agent(devices="cuda", env=env)
    fleet.tunectl.env |= env
    unverified = {"arguments:": "verify: false\nmeasure: {samples: 1}\narguments:"}
    small = {"[32, 128]": "[32]", "[4096]": "[64]"}
    tune(fleet.tunectl, edited("hopper/job.yaml", folder, unverified | small), 3, "none")
    tune(fleet.tunectl, edited("hopper/cooperative.yaml", folder, unverified), 6, "none")
    assert '"cluster":[16,1,1]' in log.read_text()
    assert '"grid":[528,1,1],"block":[256,1,1],"cluster":[0,0,0],"cooperative":true' in (
        log.read_text()
    )


def test_hip_reduction(fleet, folder, hip_double):
    fleet.start_server()
    fleet.start_agent(devices="hip", env=hip_double)
    fleet.tunectl.env |= hip_double
    job = edited("hip_reduction/job.yaml", folder, {"[4096]": "[2]", "[8192]": "[300]"})
    _, trials = tune(fleet.tunectl, job, 2, "baseline", "--max-trials", 2)
    assert all(trial["metrics"]["shared_bytes"] == 4 * trial["config"]["block"] for trial in trials)
