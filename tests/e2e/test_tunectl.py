"""tunectl as people and scripts use it: output, exit statuses, terminals and signals."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import shlex
import signal
import struct
import subprocess
import termios
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.cli import COMMAND_TIMEOUT_S, Tunectl
from harness.fleet import Fleet
from harness.gated_job import GatedJob
from harness.processes import CASES, REPOSITORY, wait_until


@contextlib.contextmanager
def running(tunectl: Tunectl, *arguments: object, **options) -> Iterator[subprocess.Popen[str]]:
    with tunectl.spawn(*arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(descriptor: int, pattern: str) -> str:
    seen = bytearray()

    def found() -> bool:
        while select.select([descriptor], [], [], 0)[0] and (piece := os.read(descriptor, 4096)):
            seen.extend(piece)
        return bool(re.search(pattern.encode(), seen))

    wait_until(found, f"it prints {pattern}")
    return seen.decode()


def next_commands(report: str) -> list[list[str]]:
    return [shlex.split(line)[1:] for line in report.split("Next:\n")[1].splitlines()]


def test_every_command_has_help_and_is_in_the_manual(tunectl: Tunectl) -> None:
    listed = tunectl.run("--help").stdout.split("Commands:\n")[1]
    manual = (REPOSITORY / "docs/tunectl.md").read_text()
    names = re.findall(r"^  (\w+) ", listed, re.MULTILINE)
    assert "submit" in names
    for name in names:
        assert "--json" in tunectl.run(name, "--help").stdout
        assert f"`{name}" in manual
    assert not tunectl.home.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sumbit"], 'did you mean "submit"?'),
        (["submit", "--detatch", "x.yaml"], 'did you mean "--detach"?'),
        (["submit", "missing.yaml"], "missing.yaml"),
        (["submit", CASES / "planted", "--max-trials", "0"], "at least 1"),
        (["submit", CASES / "planted", "--strategy", "radnom"], '"random"'),
        (["cancel", "seven"], "whole number"),
        (["best", "k1:abc"], "64 hex digits"),
        (["best", "missing.yaml"], "missing.yaml"),
        (["best", "gemm", "--workload", "512"], "NAME=VALUE"),
        (["best", "gemm", "--accept", "close"], "nearest_workload"),
        (["jobs", "--server", "a b"], "HOST:PORT"),
    ],
)
def test_bad_input_is_refused_before_a_server_starts(
    tunectl: Tunectl, arguments: list[object], message: str
) -> None:
    result = tunectl.run(*arguments, "--json", status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert not tunectl.home.exists()


def test_no_server_is_status_3(tunectl: Tunectl, folder: Path) -> None:
    address = f"unix:{folder}/nobody.sock"
    assert f"no server at {address}" in tunectl.run("jobs", "--server", address, status=3).stderr


def test_space_counts_beyond_64_bits(tunectl: Tunectl, folder: Path) -> None:
    axes = "".join(f"  p{i}: range(10)\n" for i in range(25))
    (folder / "big.yaml").write_text(f"parameters:\n{axes}constraints: [p0 < 3]\n")
    counts = tunectl.json("space", "big.yaml")
    assert (counts["cartesian"], counts["valid"]) == (10**25, 3 * 10**24)


def test_check_finds_a_compile_error_without_a_server(tunectl: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "job.json")
    assert tunectl.json("check", job.path)["kernel_hash"] == tunectl.run("hash", ".").stdout.strip()
    job.change(kernel=job.job["kernel"] | {"source": "#error unfinished\n"})
    assert "#error unfinished" in tunectl.run("check", job.path, status=1).stdout
    assert not tunectl.json("local", "status")["running"]


def test_doctor_lists_devices_and_says_what_is_missing(tunectl: Tunectl, folder: Path) -> None:
    report = tunectl.json("doctor")
    assert "host" in {device["backend"] for device in report["devices"]}
    assert all(each["remedy"] for each in report["missing"])
    assert "cuda" in {each["backend"] for each in report["missing"]}
    tunectl.env["TUNEFLEET_POSTGRES_BIN"] = str(folder)
    assert "PostgreSQL is not installed" in tunectl.run("doctor", status=1).stdout


def test_a_folder_is_submitted_whole_or_not_at_all(service: Tunectl, folder: Path) -> None:
    GatedJob(folder / "jobs/a.json", name="first")
    second = GatedJob(folder / "jobs/b.json", name="second", constraints=["tyle > 0"])
    assert re.search(r"b\.json:\d+: .*tyle", service.run("submit", "jobs", status=2).stderr)
    assert service.json("jobs") == []

    second.change(constraints=["tile > 1"])
    jobs = service.json("submit", "jobs")
    winners = {job["name"]: job["results"][0]["config"] for job in jobs}
    assert winners == {"first": {"tile": 1}, "second": {"tile": 2}}
    assert [job["name"] for job in service.json("jobs")] == ["second", "first"]

    refusal = service.run("best", "nobody's", status=1)
    assert "no best" in refusal.stderr


def test_the_report_ends_with_commands_that_work(service: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "it's here/job.json", workloads={"n": [1, 2], "kind": ["a b"]})
    source = "#if tile == 2\n#error two is out\n#endif\n" + job.job["kernel"]["source"]
    job.change(kernel=job.job["kernel"] | {"source": source})
    result = service.run("submit", job.path)
    assert re.search(r"winner +tile=1\n", result.stdout)
    assert re.search(r"2 compile_error, such as tile=2\n.*two is out", result.stdout)
    assert "8/8 trials" in result.stderr
    assert not re.search("[\r\x1b]", result.stderr)

    for report in (result.stdout, service.run("status", 1).stdout):
        lookup, trials, page = next_commands(report)
        assert (service.folder / service.run(*page).stdout.strip()).exists()
        assert service.json(*lookup)["match"] == "exact"
        assert "two is out" in service.run(*trials).stdout


def test_flags_override_the_job(service: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "job.json")
    first = service.submit(job.path, "--max-trials", 2, "--strategy", "random", "--priority", -5)
    assert (first["trials"]["measured"], first["priority"]) == (2, -5)
    assert service.submit(job.path)["trials"]["reused"] == 2
    assert service.submit(job.path, "--remeasure")["trials"]["measured"] == 4

    refusal = service.run("submit", job.path, "--target", "*A100*", status=2)
    assert first["results"][0]["device"] in refusal.stderr
    waiting = service.detach(job.path, "--target", "*A100*", "--queue")
    assert "A100" in wait_until(lambda: service.status(waiting)["waiting_for"], "it says why")
    assert [each["id"] for each in service.json("jobs", "--active")] == [waiting]
    assert service.json("cancel", waiting)["state"] == "cancelled"
    assert service.watch(waiting, status=1)["state"] == "cancelled"
    service.run("status", 999, status=1)


def test_users_text_and_large_integers_survive(service: Tunectl, folder: Path) -> None:
    big = 2**63 - 1
    source = r"""
        #include <stdio.h>
        #include <stdlib.h>
        float gated(int* out) {
          if (tile == 1) { fputs("\033[2J\033]0;title\a\377\"noise\\\n", stderr); abort(); }
          out[0] = 7;
          return 1;
        }"""
    job = GatedJob(
        folder / "job.json",
        kernel={"source": source, "language": "c", "entry": "gated"},
        name='größe "</script>',
        parameters={"tile": [1, big]},
        baseline={"tile": big},
        workloads={"n": [big - 1]},
    )
    outputs = [service.run("submit", job.path)]
    outputs += [service.run(*words) for words in (["trials", 1], ["trials", 1, "--failed"])]
    assert "noise" in outputs[-1].stdout
    assert not any(re.search("[\x1b\a]", each.stdout + each.stderr) for each in outputs)
    assert {trial["config"]["tile"] for trial in service.trials(1)} == {1, big}
    best = service.best(job.job["name"], n=big - 1)
    assert (best["match"], best["config"], best["workload"]) == (
        "exact",
        {"tile": big},
        {"n": big - 1},
    )


def test_the_bar_is_live_and_ctrl_c_leaves_the_job(service: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "job.json", held=True)
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 50, 0, 0))
    service.env["TERM"] = "xterm"
    with running(service, "submit", job.path, "--json", stderr=terminal) as process:
        shown = read_until(screen, r"\r\[#+-+\] \d/4 trials.*\x1b\[K")
        assert max(map(len, re.findall(r"\r([^\r\n]*)\x1b\[K", shown))) + len("^C") < 50
        process.send_signal(signal.SIGINT)
        advice = read_until(screen, "tunectl cancel 1")
        assert "tunectl watch 1" in advice
        assert "tunectl finish 1" in advice
        assert json.loads(process.communicate(timeout=COMMAND_TIMEOUT_S)[0])[0]["id"] == 1
        assert process.returncode == -signal.SIGINT
    os.close(screen)
    os.close(terminal)
    job.release()
    assert service.watch(1)["results"][0]["config"] == {"tile": 1}


def test_submit_survives_a_restart_of_the_server(fleet: Fleet, folder: Path) -> None:
    server = fleet.start_server()
    fleet.start_agent()
    job = GatedJob(folder / "job.json", held=True)
    with running(fleet.tunectl, "submit", job.path, "--json") as process:
        read_until(process.stderr.fileno(), "Submitted job 1")
        server.kill()
        read_until(process.stderr.fileno(), "trying again")
        server.start_again()
        job.release()
        (status,) = json.loads(process.communicate(timeout=COMMAND_TIMEOUT_S)[0])
    assert (process.returncode, status["state"]) == (0, "succeeded")


def test_best_takes_a_file_a_hash_or_a_name(service: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "job.json", workloads={"n": [64, 4096], "m": [3]})
    first = service.submit(job.path)["kernel_hash"]
    for kernel in (job.path, first, "gated"):
        best = service.best(kernel, n=64)
        assert (best["match"], best["workload"]) == ("exact", {"n": 64, "m": 3})
    assert service.best("gated", "--toolkit", "gcc 1.0", n=64)["match"] == "other_toolkit"
    service.run("best", "gated", "--workload", "n=64", "--device", "No Such GPU", status=1)
    service.run("best", "gated", "--workload", "n=9", "--accept", "exact", "--browsing", status=1)

    assert service.best("gated", n=100)["match"] == "nearest_workload"
    wait_until(
        lambda: any(miss["workload"]["n"] == 100 for miss in service.json("misses")),
        "the miss is listed",
    )
    assert "m=3, n=9" not in service.run("misses").stdout

    job.change(kernel=job.job["kernel"] | {"options": ["-DOTHER"]})
    second = service.submit(job.path)["kernel_hash"]
    assert second != first
    assert service.best("gated", n=64)["kernel_hash"] == second


def test_revoke_brings_the_earlier_best_back(service: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "job.json", workloads={"n": [1, 2]}, parameters={"tile": [2, 4]})
    service.submit(job.path)
    job.change(parameters={"tile": [1, 2, 4]})
    service.submit(job.path)

    assert "2 bests fit" in service.run("revoke", job.path, status=2).stderr
    service.run("revoke", job.path, "--workload", "n=1", "--revision", 1, status=2)
    revoked = service.json("revoke", job.path, "--workload", "n=1", "--reason", "it drifts")
    assert (revoked["revoked_config"], revoked["config"]) == ({"tile": 1}, {"tile": 2})
    assert service.best(job.path, n=1)["config"] == {"tile": 2}
    assert service.best(job.path, n=2)["config"] == {"tile": 1}

    history = service.json("history", "gated", "--workload", "n=1")
    assert [entry["change"] for entry in history] == ["revoked", "better", "first"]
    assert "it drifts" in service.run("history", job.path).stdout
    service.run("history", job.path, "--workload", "n=3", status=1)


def test_help_is_also_a_word(tunectl: Tunectl) -> None:
    assert tunectl.run("help").stdout == tunectl.run("--help").stdout
    assert tunectl.run("help", "local", "stop").stdout == tunectl.run("local", "stop", "-h").stdout


def test_a_source_is_not_taken_for_a_job(tunectl: Tunectl, folder: Path) -> None:
    (folder / "k.cu").write_text("__global__ void k() {}\n")
    assert "`tunectl init k.cu`" in tunectl.run("submit", "k.cu", status=2).stderr


def test_likely_slips_are_warned_of_and_still_run(service: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "job.json", arguments=[{"name": "out", "type": "int32", "size": 1}])
    for command in ("check", "submit"):
        warned = service.run(command, "job.json").stderr
        assert re.search(r"job\.json:\d+: warning: no output is compared", warned)
    job.change(parameters={"tile": [4], "out": [1]})
    clash = service.run("check", "job.json", status=1)
    assert "as: none" in clash.stderr
    assert re.search(r"^ +parameters:2:\d+: error", clash.stdout, re.MULTILINE)


def test_a_bad_start_is_explained_while_the_job_runs(service: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "job.json", held=True, parameters={"tile": [4, 3]}, baseline={})
    source = "#if tile == 4\n#error four is out\n#endif\n" + job.job["kernel"]["source"]
    job.change(kernel=job.job["kernel"] | {"source": source})
    with running(service, "submit", job.path) as process:
        read_until(process.stderr.fileno(), "yet; compile_error with tile=4\n.*four is out")
        job.release()
        assert process.wait(timeout=COMMAND_TIMEOUT_S) == 0


def test_best_finds_a_folder_or_says_what_was_tuned(service: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "mine/job.yaml")
    service.run("submit", "mine")
    assert service.best("mine")["config"] == {"tile": 1}
    assert len(service.json("history", "mine")) == 1
    assert 'did you mean "gated"?' in service.run("best", "gatde", status=1).stderr
    assert "the folder is mine/" in service.run("revoke", "mine", status=1).stderr
    service.run("revoke", "mine/")
    assert "history mine/" in service.run("best", "mine", status=1).stderr

    job.change(kernel=job.job["kernel"] | {"source": "#error unfinished\n"})
    assert "Job 1 had another version" in service.run("best", "mine", status=1).stderr
    service.run("submit", "mine", status=1)
    assert re.search(r"\(failed\).* status 2", service.run("best", "mine", status=1).stderr)


def test_a_target_missing_here_points_to_doctor(tunectl: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "job.json", targets=["No Such GPU"])
    assert "doctor` says" in tunectl.run("submit", job.path, status=2).stderr
