"""The units. See scripts/check-deploy."""

import shlex
import subprocess

from harness.installed import run
from harness.processes import BIN_DIR
from harness.rehearsal import DEPLOY, Part, Rehearsal

UNITS = [DEPLOY / f"systemd/tunefleet-{name}.service" for name in ("server", "agent")]


def words_of(unit, key):
    lines = unit.read_text().replace("\\\n", " ").splitlines()
    values = [line.removeprefix(f"{key}=") for line in lines if line.startswith(f"{key}=")]
    return shlex.split(" ".join(values))


def part_of(unit):
    credentials = dict(word.split(":") for word in words_of(unit, "LoadCredential"))
    paths = {f"${{CREDENTIALS_DIRECTORY}}/{name}": path for name, path in credentials.items()}
    return Part(
        argv=[paths.get(word, word) for word in words_of(unit, "ExecStart")],
        env=dict(word.split("=", 1) for word in words_of(unit, "Environment")),
        capabilities=[
            word.removeprefix("CAP_") for word in words_of(unit, "CapabilityBoundingSet")
        ],
    )


def test_systemd_finds_no_fault(folder):
    for unit in UNITS:
        # It looks for the program, which is not installed.
        copy = folder / unit.name
        copy.write_text(unit.read_text().replace("ExecStart=", f"ExecStart={BIN_DIR}/"))
        argv = ["systemd-analyze", "verify", copy]
        verdict = subprocess.run(argv, capture_output=True, text=True, check=False)
        assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")


def test_the_units_users_are_made(folder):
    (folder / "etc").mkdir()
    run("systemd-sysusers", f"--root={folder}", DEPLOY / "systemd/tunefleet.conf")
    users = {line.split(":")[0] for line in (folder / "etc/passwd").read_text().splitlines()}
    assert users == {*words_of(UNITS[0], "User"), part_of(UNITS[1]).env["TUNEFLEET_WORKER_USER"]}


def test_their_commands_run_a_job(fleet):
    Rehearsal(fleet).run_a_job(*map(part_of, UNITS))
