"""finish, delete, a dry run, and the commands that take a job file in place of an ID."""

import csv
import json
import signal

from harness.gated_job import GatedJob
from harness.processes import CASES


def test_finish_keeps_the_winner_so_far(host, folder):
    job = GatedJob(
        folder / "job.json",
        held=True,
        parameters={"tile": [4, 2, 3, *range(5, 500)]},
        search={"strategy": "brute_force"},
    )
    job_id = host.detach(job.path)
    host.await_trials(job_id, 1)
    assert "cancel it first" in host.run("delete", job_id, status=None).stderr
    with host.spawn("finish", job_id) as finish:
        assert "holds its final" in finish.stderr.readline()
        finish.send_signal(signal.SIGINT)
        finish.communicate()
    job.release()
    status = host.json("finish", job_id)
    assert status["state"] == "succeeded"
    assert status["trials"]["measured"] < 50
    assert host.best(job.path)["config"] == status["results"][0]["config"]


def test_a_job_file_stands_for_its_own_newest_job_until_that_is_deleted(host, folder):
    sizes = {"parameters": {"tile": [2, 4]}, "workloads": {"n": [8, 64]}}
    job = GatedJob(folder / "job.json", **sizes)
    own = host.submit(job.path)["id"]
    other = folder / "other.json"
    other.write_text(json.dumps(job.job | {"name": "other"}))
    later = host.submit(other)["id"]
    assert [host.json("status", path)["id"] for path in (job.path, other)] == [own, later]
    assert host.json("trials", job.path) == host.trials(own)

    host.run("export", job.path, "--output", "x.csv")
    rows = list(csv.DictReader((folder / "x.csv").read_text().splitlines()))
    assert {(row["n"], row["tile"], row["winner"], row["final_time_ms"]) for row in rows} == {
        (n, tile, "true" if tile == "2" else "false", tile) for n in ("8", "64") for tile in "24"
    }

    def miss(*flags: str) -> str:
        return host.run("best", job.path, "--accept=exact", *flags, status=1).stderr

    assert "--workload n=VALUE (tuned for 8, 64)" in miss()
    assert miss("--workload=n=9").rstrip().endswith("(n=8)")
    assert miss("--workload=n=60").rstrip().endswith("(n=64)")

    host.run("delete", later, "--withdraw-bests")
    refused = host.run("delete", own, status=2).stderr
    assert "tile=2 for n=64" in refused
    assert host.best(job.path, n=8)["config"] == {"tile": 2}
    deleted = host.json("delete", own, "--withdraw-bests")
    assert (deleted["trials"], len(deleted["changes"])) == (4, 2)
    host.run("best", job.path, "--workload=n=8", status=1)
    assert "to tune it" in host.run("status", job.path, status=1).stderr
    assert f"job {own} was deleted" in host.run("history", job.path).stdout


def test_an_import_can_be_tried_and_taken_back(fleet, folder):
    fleet.start_server()
    tunectl = fleet.tunectl
    scores = CASES / "results/score_only.json"
    for name in ("meta", "unrelated"):
        job = GatedJob(folder / "job.json", name=name, parameters={"tile": [4], "p": [1]})
        last = tunectl.detach(job.path, "--queue")
    (tried,) = tunectl.json("import", scores, "--dry-run")
    assert (tried["added"], tried["guided_jobs"]) == (2, ["meta"])
    assert len(tunectl.json("jobs")) == 2

    assert "highest score is 0.7" in tunectl.run("import", scores).stdout
    trials = tunectl.trials(last + 1)
    assert [(each["status"], each["time_ms"]) for each in trials] == [("ok", None)] * 2
    assert "p=2 at score 0.7" in tunectl.run("status", last + 1).stdout
    tunectl.run("report", last + 1)
    for name in ("t4", "kernel-tuner"):
        tunectl.run("export", last + 1, "--format", name, "--output", "again.json")
        assert tunectl.json("import", "again.json")[0]["added"] == 0

    assert tunectl.json("delete", last + 1)["trials"] == 2
    (again,) = tunectl.json("import", scores, "--minimize")
    assert (again["added"], again["searches"][0]["leader"]["config"]) == (2, {"p": 1})
    (folder / "slip.json").write_text(scores.read_text().replace('": "score"', '": "Score"'))
    assert 'number called "Score"' in tunectl.run("import", "slip.json", status=2).stderr
    (timed,) = tunectl.json("import", CASES / "results/microseconds.json")
    assert tunectl.trials(timed["id"])[0]["time_ms"] == 0.05


def test_init_turns_a_t1_file_into_a_job(tunectl, folder):
    problem = CASES / "lookups/two_t1_sizes/p1024.json"
    assert "It means the same" in tunectl.run("init", problem, "--output", "job.yaml").stdout
    assert tunectl.run("hash", "job.yaml").stdout == tunectl.run("hash", problem).stdout
    assert (
        "only --output" in tunectl.run("init", problem, "--output=-", "--entry=k", status=2).stderr
    )


def test_completion_knows_the_commands_and_their_flags(tunectl):
    script = tunectl.run("completion", "bash").stdout
    assert all(word in script for word in ("finish", "delete", "--withdraw-bests", "--maximize"))
