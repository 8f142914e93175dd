"""Each job in tests/cases has the outcome that the README there gives it."""

import shutil
from collections import Counter

import pytest

from harness.jobs import counts, winner
from harness.processes import CASES


def test_gemm(service):
    job = CASES / "gemm/job.yaml"
    status = service.submit(job)
    trials = service.trials(status["id"])
    assert Counter(trial["status"] for trial in trials) == {"ok": 48}
    assert len({tuple(trial["config"].values()) for trial in trials}) == 48
    for trial in trials:
        assert trial["metrics"]["gflops"] == pytest.approx(2 * 512**3 / trial["time_ms"] / 1e6)

    (result,) = status["results"]
    assert result["verified"] == "baseline"
    best = service.best(job, n=512)
    assert (best["match"], best["config"]) == ("exact", result["config"])
    assert best["launch"]["block"] == [result["config"]["block_x"], result["config"]["block_y"]]


def test_faults(service):
    expected = {
        0: ("ok", []),
        1: ("compile_error", ["planted compile error", "scale.cl:7"]),
        2: ("crashed", ["SIGSEGV"]),
        3: ("timeout", ["2 s"]),
        4: ("wrong_result", ["y[0] is", "baseline"]),
        5: ("wrong_result", ["y[0] was never written"]),
        6: ("wrong_result", ["y[77] is NaN"]),
        7: ("wrong_result", ["y[4096]", "past the end"]),
        8: ("wrong_result", ["read-only input x was changed"]),
        9: ("wrong_result", ["y[4095] was never written"]),
    }
    status = service.submit(CASES / "faults/job.yaml")
    assert winner(status)["fault"] == 0
    trials = service.trials(status["id"])
    assert len(trials) == 20
    for trial in trials:
        word, phrases = expected[trial["config"]["fault"]]
        assert trial["status"] == word, trial
        for phrase in phrases:
            assert phrase in trial["message"]

    # Only the time-outs might have been the machine's fault.
    assert counts(service.submit(CASES / "faults/job.yaml")) == (2, 18)


def test_in_place(service):
    trials = service.trials(service.submit(CASES / "in_place/job.yaml")["id"])
    assert Counter((trial["config"]["block"], trial["status"]) for trial in trials) == {
        (8, "ok"): 2,
        (32, "ok"): 2,
        (1048576, "launch_error"): 2,
    }
    (agent,) = service.json("agents")
    limit = next(d["limits"]["max_threads"] for d in agent["devices"] if d["backend"] == "opencl")
    for trial in trials:
        if trial["status"] == "launch_error":
            assert str(limit) in trial["message"]
            assert trial["compile_ms"] == 0


def test_reduce(service):
    status = service.submit(CASES / "reduce/job.yaml")
    trials = service.trials(status["id"])
    assert Counter((trial["config"]["block"], trial["status"]) for trial in trials) == {
        (16, "ok"): 2,
        (24, "wrong_result"): 2,
        (64, "ok"): 2,
    }
    assert [result["verified"] for result in status["results"]] == ["reference"]


def test_planted(service, folder):
    # The kernel returns the time that it would wait, since load lengthens a real wait.
    job = shutil.copytree(CASES / "planted", folder / "planted") / "job.yaml"
    job.write_text(job.read_text() + "measure: {timer: returned}\n")
    job.with_name("wait.c").write_text(
        "float wait_for(int* out, int n) {\n"
        "  *out = n;\n"
        "  return 1 + 0.05 * __builtin_abs(tile - (n < 1000 ? 4 : 16)) + 0.3 * !unroll;\n"
        "}\n"
    )
    first = service.submit(job)
    assert counts(first) == (20, 0)
    results = {result["workload"]["n"]: result for result in first["results"]}
    assert results.keys() == {64, 65536}
    for n, tile in ((64, 4), (65536, 16)):
        assert results[n]["config"] == {"tile": tile, "unroll": True}
        assert results[n]["config"]["unroll"] is True
        assert results[n]["time_ms"] == pytest.approx(1.0)

    again = service.submit(job)
    assert counts(again) == (0, 20)
    assert [each["config"] for each in again["results"]] == [
        each["config"] for each in first["results"]
    ]

    for kernel in (job, first["kernel_hash"], "wait_for"):
        best = service.best(kernel, n=64)
        assert (best["match"], best["config"]["tile"]) == ("exact", 4)
    for n, tile in ((128, 4), (32768, 16), (65540, 4)):
        best = service.best(job, n=n)
        assert (best["match"], best["config"]["tile"]) == ("nearest_workload", tile)
    service.run("best", job, "--workload", "n=65537", status=1)  # Neither winner divides it.


def test_header(service, folder):
    first = service.submit(CASES / "header/job.yaml")
    assert sorted(result["workload"]["T"] for result in first["results"]) == ["double", "float"]
    trials = service.trials(first["id"])
    assert Counter((trial["workload"]["T"], trial["status"]) for trial in trials) == {
        ("float", "ok"): 4,
        ("double", "ok"): 4,
    }

    moved = shutil.copytree(CASES / "header", folder / 'it\'s "moved" é $HOME {x}')
    for file in filter(lambda path: path.is_file(), moved.rglob("*")):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    same = service.submit(moved / "job.yaml")
    assert (same["kernel_hash"], counts(same)) == (first["kernel_hash"], (0, 8))

    (moved / "include/offset.h").write_text("#define OFFSET 2\n")
    edited = service.submit(moved / "job.yaml")
    assert edited["kernel_hash"] != first["kernel_hash"]
    assert counts(edited) == (8, 0)
