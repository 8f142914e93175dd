"""The server that tunectl starts by itself."""

import json
import os
import pwd
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import psutil
import pytest

from harness.cli import COMMAND_TIMEOUT_S, Tunectl
from harness.gated_job import GatedJob
from harness.processes import BIN_DIR, is_alive, wait_until


def supervisor_of(tunectl: Tunectl) -> psutil.Process:
    return psutil.Process(tunectl.json("local", "status")["pids"]["supervisor"])


def processes_of(tunectl: Tunectl) -> list[psutil.Process]:
    supervisor = supervisor_of(tunectl)
    return [supervisor, *supervisor.children(recursive=True)]


def await_end_of(processes: list[psutil.Process]) -> None:
    wait_until(lambda: not any(map(is_alive, processes)), "its processes are gone")


def test_concurrent_commands_share_one_server(tunectl: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "job.json")
    commands = [tunectl.spawn("submit", job.path, "--json") for _ in range(4)]
    outputs = [command.communicate(timeout=COMMAND_TIMEOUT_S) for command in commands]
    assert [command.returncode for command in commands] == [0] * 4, outputs
    assert sorted(json.loads(out)[0]["id"] for out, _ in outputs) == [1, 2, 3, 4]
    assert sum("Starting the local server" in errors for _, errors in outputs) == 1
    assert sum("Using the local server" in errors for _, errors in outputs) == 3
    assert len(tunectl.json("agents")) == 1

    processes = processes_of(tunectl)
    assert not tunectl.json("local", "stop")["running"]
    await_end_of(processes)
    assert list(Path(tunectl.env["TMPDIR"]).iterdir()) == []
    assert tunectl.best(job.path)["config"] == {"tile": 1}


def test_it_stops_when_idle_but_not_during_a_job(tunectl: Tunectl, folder: Path) -> None:
    tunectl.env["TUNEFLEET_IDLE_EXIT"] = "2"
    job = GatedJob(folder / "job.json", held=True)
    job_id = tunectl.detach(job.path)
    processes = processes_of(tunectl)
    with pytest.raises(psutil.TimeoutExpired):
        processes[0].wait(5)
    job.release()
    await_end_of(processes)
    assert not tunectl.json("local", "status")["running"]
    assert tunectl.status(job_id)["state"] == "succeeded"


@pytest.mark.parametrize("part", ["supervisor", "server", "agent", "postgres"])
def test_a_job_outlives_kill_9_of_any_part(tunectl: Tunectl, folder: Path, part: str) -> None:
    job = GatedJob(folder / "job.json", held=True)
    job_id = tunectl.detach(job.path)
    with tunectl.spawn("watch", job_id, "--json") as watcher:
        try:
            tunectl.await_trials(job_id, 1)
            before = processes_of(tunectl)
            pids = tunectl.json("local", "status")["pids"]
            (postmaster,) = psutil.Process(pids["server"]).children()
            assert postmaster.name() == "postgres"
            os.kill((pids | {"postgres": postmaster.pid})[part], signal.SIGKILL)
            job.release()
            out, errors = watcher.communicate(timeout=COMMAND_TIMEOUT_S)
        finally:
            watcher.kill()
    assert watcher.returncode == 0, errors
    assert json.loads(out)["results"][0]["config"] == {"tile": 1}
    assert [trial["status"] for trial in tunectl.trials(job_id)] == ["ok"] * 4
    tunectl.run("local", "stop")
    await_end_of(before)


def test_stop_ends_a_watcher_and_the_job_resumes(tunectl: Tunectl, folder: Path) -> None:
    job = GatedJob(folder / "job.json", held=True)
    with tunectl.spawn("submit", job.path) as watcher:
        try:
            assert any("Submitted job 1" in line for line in watcher.stderr)
            tunectl.run("local", "stop")
            assert watcher.wait(COMMAND_TIMEOUT_S) == 3
            assert "watch 1" in watcher.stderr.read()
        finally:
            watcher.kill()
    assert not tunectl.json("local", "status")["running"]
    job.release()
    assert tunectl.watch(1)["state"] == "succeeded"


@pytest.mark.parametrize("name", ["a b,c'd\"e%20$x?#ü", "/".join(["long" * 15] * 4)])
def test_any_home_works_and_is_private(tunectl: Tunectl, folder: Path, name: str) -> None:
    tunectl.env["TUNEFLEET_HOME"] = str(folder / name)
    assert tunectl.submit(GatedJob(folder / "job.json").path)["state"] == "succeeded"

    socket = Path(tunectl.json("local", "status")["address"].removeprefix("unix:"))
    for private in (tunectl.home, socket.parent):
        assert stat.S_IMODE(private.stat().st_mode) == 0o700
    pids = {process.pid for process in processes_of(tunectl)}
    assert [each for each in psutil.net_connections("inet") if each.pid in pids] == []
    tunectl.run("local", "stop")
    assert not socket.exists()


def test_variables_for_a_shared_server_do_not_reach_it(tunectl: Tunectl, folder: Path) -> None:
    tunectl.env |= {
        "TUNEFLEET_DATABASE_URL": f"postgresql:///none?host={folder}",
        "TUNEFLEET_LISTEN": f"unix:{folder}/shared.sock",
    }
    assert tunectl.json("jobs") == []
    assert not (folder / "shared.sock").exists()


def test_a_start_that_fails_says_why(tunectl: Tunectl, folder: Path) -> None:
    tunectl.env["TUNEFLEET_POSTGRES_BIN"] = str(folder)
    assert "PostgreSQL is not installed" in tunectl.run("jobs", status=3).stderr
    assert not tunectl.json("local", "status")["running"]

    (folder / "file").touch()
    tunectl.env["TUNEFLEET_HOME"] = str(folder / "file/home")
    assert "TUNEFLEET_HOME" in tunectl.run("jobs", status=3).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run it as another user")
def test_it_works_for_an_ordinary_user(folder: Path) -> None:
    user = pwd.getpwnam("nobody")
    for name in ("tunectl", "tunefleet-server", "tunefleet-agent", "tunefleet-worker"):
        shutil.copy(BIN_DIR / name, folder)  # The build folder may be closed to that user.
    job = GatedJob(folder / "job.json")
    os.chown(folder, user.pw_uid, user.pw_gid)

    def run(*arguments: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [folder / "tunectl", *map(str, arguments)],
            env={"PATH": os.environ["PATH"], "HOME": folder, "TUNEFLEET_LOCK_DIR": folder},
            user=user.pw_uid,
            group=user.pw_gid,
            extra_groups=[],
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=COMMAND_TIMEOUT_S,
            check=False,
        )

    try:
        result = run("submit", job.path)
    finally:
        run("local", "stop")
    assert result.returncode == 0, result.stderr
    assert f"{folder}/.local/share/tunefleet" in result.stderr
