"""Whole programs: which time is taken, and how their output files are verified."""

import json
import shutil

import numpy as np
import pytest

from harness.jobs import by_x, counts, winner
from harness.processes import CASES


def program_job(folder, script, x, verify=None, **command):
    """A shell script that gets `x` as $1. The larger that is, the faster it claims to be."""
    (folder / "run.sh").write_text(script + '\necho "{\\"time_ms\\": $((100 - $1))}"\n')
    job = {
        "command": {"files": ["run.sh"], "run": ["sh", "run.sh", "{x}"]} | command,
        "parameters": {"x": list(x)},
        "baseline": {"x": 0},
        "verify": verify,
    }
    (folder / "job.json").write_text(json.dumps(job))
    return folder / "job.json"


def messages(tunectl, status):
    return {x: trial["message"] for x, trial in by_x(tunectl.trials(status["id"])).items()}


def test_json_rate_is_refused_at_once_and_tuned_when_its_time_is_named(host, folder):
    job = shutil.copytree(CASES / "winners/json_rate", folder / "case") / "job.yaml"
    text = job.read_text()
    for tiles in ("[1, 8]", "'range(1, 100)'"):
        job.write_text(text.replace("[1, 8]", tiles))
        refused = host.submit(job, status=1)
        assert "(elapsed, gflops)" in refused["message"]
        assert "result: {time: KEY, unit: s}" in refused["message"]
        assert counts(refused) == (2, 0)

    job.write_text(text.replace("{files:", "{result: {time: elapsed, unit: s}, files:"))
    (result,) = host.submit(job)["results"]
    assert (result["config"], result["time_ms"]) == ({"tile": 8}, 500)
    assert (result["metrics"]["gflops"], result["verified"]) == (200, "none")


def test_json_hyperfine(host):
    (result,) = host.submit(CASES / "winners/json_hyperfine/job.yaml")["results"]
    assert result["config"] == {"threads": 8}
    assert result["time_ms"] == pytest.approx(1200)


def test_only_a_file_that_this_run_wrote_can_pass(host, folder):
    script = """case $1 in
      0) echo sum 1.500000 >out;;
      1) echo "sum  1.5000001" >out;;
      2) ;;
      3) echo sum 2.5 >out;;
      4) ln -s /etc/passwd out;;
      5) echo '{"skipped": "no room"}'; exit;;
      6) : >out;;
    esac"""
    build = ["sh", "-c", "echo sum 1.500000 >out"]
    status = host.submit(program_job(folder, script, range(7), build=build, outputs="out"))
    assert (winner(status), status["results"][0]["verified"]) == ({"x": 1}, "baseline")
    said = messages(host, status)
    assert said[2] == "out: the program did not write it"
    assert "is 2.5, but the baseline has 1.5" in said[3]
    assert "leads out of the job's folder" in said[4]
    assert said[5] == "the program skipped it: no room"
    assert "out has 0 lines" in said[6]


def test_arrays_are_verified_against_expected_files(host, folder):
    right = np.arange(12.0).reshape(3, 4) / 7
    np.save(folder / "right.npy", right)
    np.arange(5, dtype=np.int32).tofile(folder / "right.bin")
    np.save(folder / "0.npy", right.astype(np.float32))
    np.save(folder / "1.npy", np.asfortranarray(right.astype(np.float32)))
    np.save(folder / "2.npy", right.astype(np.float32).T.copy())
    np.save(folder / "3.npy", right[:2].astype(np.float32))
    script = "cp $(($1 % 4)).npy a.npy; head -c $((20 - $1 / 4 * 4)) right.bin >b"
    job = program_job(
        folder,
        script,
        range(5),
        verify={"expected": {"a.npy": "right.npy", "b": "right.bin"}},
        files=["run.sh", "right.bin", "0.npy", "1.npy", "2.npy", "3.npy"],
        outputs=["a.npy", {"file": "b", "type": "int32"}],
    )
    status = host.submit(job)
    assert (winner(status), status["results"][0]["verified"]) == ({"x": 1}, "expected")
    said = messages(host, status)
    assert "a.npy[1] is" in said[2]
    assert said[3] == "a.npy has 8 elements, but the expected file right.npy has 12"
    assert said[4] == "b has 4 elements, but the expected file right.bin has 5"


def test_an_output_without_an_expected_file_is_compared_with_the_baselines(host, folder):
    (folder / "right").write_text("7\n")
    script = "echo $(($1 == 2 ? 2 : 1)) >rest; echo $(($1 > 2 ? 8 : 7)) >out"
    job = program_job(
        folder, script, range(7), {"expected": {"out": "right"}}, outputs=["rest", "out"]
    )
    # That most configs disagree with the file casts no doubt on a baseline that nobody named.
    unnamed = {"baseline": None, "search": {"strategy": "brute_force"}}
    job.write_text(json.dumps(json.loads(job.read_text()) | unnamed))
    status = host.submit(job)
    assert (winner(status), status["results"][0]["verified"]) == ({"x": 1}, "expected")
    assert 'where the baseline has "1"' in messages(host, status)[2]


def test_the_final_verifies_every_run(host, folder):
    # Right in its trial and in the final's first round.
    script = "echo >>runs$1; test $1 = 2 -a $(wc -l <runs$1) -gt 2 && echo 8 >out || echo 7 >out"
    status = host.submit(program_job(folder, script, range(3), outputs="out"))
    assert (winner(status), status["results"][0]["verified"]) == ({"x": 1}, "baseline")


def test_a_baseline_that_disagrees_with_itself_is_reported(host, folder):
    job = program_job(folder, "echo >>runs; wc -l <runs >out", range(2), outputs="out")
    assert "disagrees with itself" in host.submit(job, status=1)["message"]
