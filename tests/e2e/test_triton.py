"""The real Triton, through the whole pipeline, on the double of the driver."""

import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.installed import skip_under_sanitizers
from harness.processes import BIN_DIR, CASES, PATIENCE_S, REPOSITORY

CASE = CASES / "modern/triton"
PROGRAMS = Path(__file__).parent / "programs/triton"
GOOD = [[32, "none"], [64, "none"]]


@pytest.fixture
def node(cuda_double, triton_python):
    return cuda_double | {"TUNEFLEET_PYTHON": triton_python}


@pytest.fixture(scope="session")
def triton_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("triton")


@pytest.fixture
def python(triton_python, triton_cache, cuda_double):
    """Runs a program as the user of a tunectl."""
    skip_under_sanitizers()

    def run(tunectl, *arguments, **variables):
        env = tunectl.env | cuda_double | variables
        del env["TUNEFLEET_PYTHON"]
        env |= {
            "TUNEFLEET_BIN_DIR": str(BIN_DIR),
            "PYTHONPATH": f"{REPOSITORY / 'client/python'}:{PROGRAMS}",
            "TRITON_CACHE_DIR": str(triton_cache),
            "TRITON_LIBCUDA_PATH": cuda_double["LD_LIBRARY_PATH"],
        }
        argv = [triton_python, "-Wignore", *map(str, arguments)]
        done = subprocess.run(
            argv, env=env, capture_output=True, text=True, check=False, timeout=3 * PATIENCE_S
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def add(python):
    """Runs the decorated program. Gives its config for each size, and what it has said."""

    def run(tunectl, configs, env=None, **given):
        text = json.dumps(given | {"configs": configs})
        done = python(tunectl, PROGRAMS / "add_in_place.py", text, **(env or {}))
        results = [json.loads(line) for line in done.stdout.splitlines()]
        assert all(result["right"] for result in results), done
        return [[result["BLOCK"], result["FAULT"]] for result in results], done.stderr

    return run


def statuses(tunectl, job):
    trials = tunectl.trials(job["id"])
    return {(each["config"]["BLOCK"], each["config"]["FAULT"]): each["status"] for each in trials}


def test_the_case_has_its_outcome_confined_and_only_with_the_operators_leave(fleet, node):
    fleet.start_server()
    fleet.start_agent(devices="triton*", allow=None, env=node)
    assert "its agent lacks --allow cpu" in fleet.tunectl.run("submit", CASE, status=2).stderr

    fleet.start_agent(devices="triton*", allow="cpu", env=node, confined=True)
    status = fleet.tunectl.submit(CASE)
    trials = fleet.tunectl.trials(status["id"])
    assert len(trials) == 8
    for trial in trials:
        is_wrong = trial["config"]["BLOCK"] == 256 and not trial["config"]["MASKED"]
        assert trial["status"] == ("wrong_result" if is_wrong else "ok"), trial
    (result,) = status["results"]
    assert re.fullmatch(r"triton 3\.\d+\.\d+", result["toolkit"])
    assert result["metrics"]["registers"] > 0
    fleet.tunectl.env |= node
    assert fleet.tunectl.best(CASE / "job.yaml")["match"] == "exact"


def test_check_compiles_without_a_gpu_and_runs_only_what_the_kernel_needs(
    tunectl, folder, triton_python
):
    assert "pip install triton" in tunectl.run("check", CASE, status=None).stderr
    tunectl.env["TUNEFLEET_PYTHON"] = triton_python
    job = shutil.copytree(CASE, folder / "case") / "job.yaml"
    source = folder / "case/row_sum.py"
    kernel_hash = tunectl.json("hash", job)
    source.write_text(f"import not_installed\n{source.read_text()}\nraise SystemExit\n")
    assert tunectl.json("hash", job) == kernel_hash
    done = tunectl.run("check", job, "--arch", "sm_90")
    assert "they fit its signature" in done.stdout
    assert "warning" not in done.stderr
    assert tunectl.json("check", job, "--arch", "gfx942")["compilations"][0]["metrics"]["registers"]

    (folder / "case/parts.py").write_text("import triton\n@triton.jit\ndef f(x):\n  return oops\n")
    source.write_text("from parts import f\n" + source.read_text().replace("tl.sum(", "f("))
    assert "oops is not defined" in tunectl.run("check", job, "--arch=sm_90", status=1).stdout

    job.write_text(job.read_text().replace("{grid: [rows]}", "{grid: [rows], block: [32]}"))
    assert "a `grid` and nothing else" in tunectl.run("check", job, status=2).stderr


def test_a_decorated_program_tunes_once_and_then_only_what_is_new(tunectl, add, folder):
    faulty = [[128, "skips"], [128, "crashes"]]
    (first,), said = add(tunectl, GOOD + faulty)
    assert first in GOOD
    assert said == ""
    (job,) = tunectl.json("jobs")
    tried = statuses(tunectl, job)
    assert (tried[128, "skips"], tried[128, "crashes"]) == ("wrong_result", "crashed")

    assert add(tunectl, GOOD + faulty) == ([first], "")
    assert len(tunectl.json("jobs")) == 1

    # The data differ, so the baseline and the winner are tried on them too.
    added = [[16, "skips"], *GOOD, *faulty]
    winners, said = add(tunectl, added)
    assert "are left out: (BLOCK: 16" in said
    tried = statuses(tunectl, tunectl.json("jobs")[0])
    assert set(tried) == {tuple(GOOD[0]), tuple(first), (16, "skips")}
    assert tried[16, "skips"] == "wrong_result"

    tunectl.run("export", "--output", folder / "bests.json")
    elsewhere = tunectl.having(home=folder / "elsewhere")
    assert add(elsewhere, added, bests=str(folder / "bests.json")) == (winners, "")
    assert not {"server", "triton"} & {each.name for each in elsewhere.home.glob("*")}


def test_a_fleet_tunes_misses_and_ranges_and_gets_no_contents(fleet, node, add, tunectl):
    fleet.start_server()
    fleet.start_agent(devices="triton*", env=node)
    user = tunectl.having(server=fleet.servers[0].address)
    ranges = {"BLOCK": [512, 32], "FAULT": ["none"], "num_warps": [1]}
    assert add(user, ranges, wait=False) == ([[512, "none"]], "")
    (job,) = user.json("jobs")
    (result,) = user.watch(job["id"])["results"]
    assert (result["verified"], result["config"]["BLOCK"]) == ("baseline", 32)

    # The program's data are new each time, so a trial is reused only if the fleet had its own.
    ranges["BLOCK"].append(256)
    assert add(user, ranges) == ([GOOD[0]], "")
    assert user.json("jobs")[0]["trials"]["measured"] == 1

    # The local agent lacks this Triton, so the program starts one more.
    tunectl.env |= node | {"TUNEFLEET_PYTHON": "/none"}
    tunectl.run("local", "start")
    for _ in range(2):
        assert add(user, GOOD, type="i4")[1] == ""
        assert (len(user.json("jobs")), len(tunectl.json("jobs"))) == (2, 1)

    # 32 divides 96 as it does 128, but not 112.
    assert add(user, ranges, wait=False, sizes=[96, 112])[0] == [GOOD[0], [512, "none"]]


def test_without_a_server_or_memory_triton_tunes_and_that_is_said_once(tunectl, add, folder):
    away = tunectl.having(server=f"unix:{folder}/nothing")
    winners, said = add(away, [*GOOD[:1], [16, "none"]], sizes=[64, 96])
    assert len(winners) == 2
    assert said.count("Triton tunes instead") == 1

    _, said = add(tunectl, GOOD, {"TUNEFLEET_DOUBLE_MEMORY_MIB": "64"}, restore_value=["y"])
    assert "no memory left for a worker" in said


def test_what_needs_no_server(tunectl, python, folder):
    program = PROGRAMS / "without_server.py"
    done = python(tunectl.having(server=f"unix:{folder}/nothing"), program)
    assert done.stdout.split() == re.findall(r"def (check_\w+)", program.read_text())


def test_code_and_launches_equal_tritons_own(fleet, node, python, folder):
    h100 = {"TUNEFLEET_DOUBLE_CARDS": "h100", "TUNEFLEET_DOUBLE_CUDA_VERSION": "13000"}
    ours, theirs = folder / "ours.jsonl", folder / "theirs.jsonl"
    fleet.start_server()
    fleet.start_agent(devices="triton*", env=node | h100 | {"TUNEFLEET_DOUBLE_CALLS": str(ours)})
    program = PROGRAMS / "both_launchers.py"
    python(fleet.tunectl, program, TUNEFLEET_DOUBLE_CALLS=str(theirs), **h100)
    assert len([call for call in calls_in(theirs) if "grid" in call]) == 6
    assert calls_in(ours) == calls_in(theirs)
    # The double sets a bit in each map, which must be cleared for so small a tensor.
    launches = [json.loads(line).get("parameters", ()) for line in ours.read_text().splitlines()]
    assert {value[16:32] for each in launches for value in each if len(value) == 256} == {16 * "0"}


def calls_in(log):
    """The different ones. Each pointer is numbered by its place among its launch's."""
    calls = set()
    for call in map(json.loads, log.read_text().splitlines()):
        pointers = []
        for index, value in enumerate(call.get("parameters", ())):
            if len(value) == 256:  # A tensor map, which is a call of its own.
                call["parameters"][index] = "map"
            elif len(value) == 16 and int.from_bytes(bytes.fromhex(value), "little") > 2**32:
                pointers.append(value)
                call["parameters"][index] = f"pointer {pointers.index(value)}"
        call.pop("tensor_map", None)
        calls.add(json.dumps(call))
    return calls


def test_tune_takes_arrays_on_a_card(fleet, node, python):
    fleet.start_server()
    fleet.start_agent(devices="triton*", env=node)
    program = f"""
import numpy as np, tunefleet
from on_card import Tensor
values = np.arange(132, dtype=np.float32)
memory = Tensor(values)
arguments = {{"y": memory.view(np.s_[:2]), "x": memory.view(np.s_[4:]), "cols": np.int32(64)}}
rows = tunefleet.tune(
    "{CASE}/row_sum.py", "row_sum", arguments, {{"BLOCK": [64], "MASKED": [False]}},
    expected={{"y": Tensor(values[4:].reshape(2, 64).sum(1))}}, launch={{"grid": [2]}},
)
print(rows.results[0]["verified"])
"""
    assert python(fleet.tunectl, "-c", program).stdout == "expected\n"


@pytest.fixture
def tricky(fleet, node, python, folder):
    """Runs one of tricky_kernels.py, as if on a new machine. Gives its output and its log."""
    fleet.start_server()
    fleet.start_agent(devices="triton*", env=node)
    homes = (folder / f"home{number}" for number in itertools.count())

    def run(*arguments, **variables):
        variables |= {"TUNEFLEET_HOME": str(next(homes)), "TUNEFLEET_TRITON_UPLOAD": "1"}
        done = python(fleet.tunectl, PROGRAMS / "tricky_kernels.py", *arguments, **variables)
        return done.stdout.strip(), done.stderr

    return run


def stored(tunectl):
    """The bests under the newest job's name."""
    done = tunectl.run("--json", "export", tunectl.json("jobs")[0]["name"], status=None)
    return json.loads(done.stdout)["bests"] if done.stdout else []


def test_no_majority_overrules_the_first_config(fleet, tricky):
    printed, said = tricky("whole_tiles", 16, 32, 64)
    assert printed == "16"
    assert said.count("tunefleet:") == 1
    assert re.search(r"the first \(BLOCK: 16.*: \(BLOCK: 32.*\(BLOCK: 64.*a `baseline`", said)
    assert [job["state"] for job in fleet.tunectl.json("jobs")] == ["failed"]
    assert stored(fleet.tunectl) == []


def test_a_first_config_that_skips_work_does_not_run(fleet, node, add):
    fleet.start_server()
    fleet.start_agent(devices="triton*", env=node)
    for _ in range(2):
        winners, said = add(fleet.tunectl, [[32, "stops"], [64, "stops"], GOOD[0]])
        assert winners == [GOOD[0]]
        assert "The first skips elements" in said
        assert [job["state"] for job in fleet.tunectl.json("jobs")] == ["failed"]


def test_outputs_that_are_right_already_do_not_let_an_idle_config_win(fleet, tricky):
    assert tricky("copy_again", "f4")[0] == "True"
    (best,) = stored(fleet.tunectl)
    assert (best["config"]["WORKS"], best["verified"]) == (True, "baseline")

    # Random numbers cannot stand in for integers, so nothing is ever verified.
    assert tricky("copy_again", "i4")[0] == "True"
    (best,) = stored(fleet.tunectl)
    assert (best["config"]["WORKS"], best["verified"]) == (False, "none")
    jobs = fleet.tunectl.json("jobs")
    for wait in "01":
        printed, said = tricky("copy_again", "i4", TUNEFLEET_TRITON_WAIT=wait)
        assert printed == "True"
        assert "could be verified" in said
    assert len(fleet.tunectl.json("jobs")) == len(jobs)


@pytest.mark.parametrize("skips", [(0, 1), (1, 0)])
def test_a_config_may_skip_what_is_zero_already(fleet, tricky, skips):
    assert tricky("lower_half", *skips)[1] == ""
    trials = fleet.tunectl.trials(fleet.tunectl.json("jobs")[0]["id"])
    assert [trial["status"] for trial in trials] == ["ok", "ok"]
    assert stored(fleet.tunectl)[0]["verified"] == "baseline"
