"""Bad input gets its exit status, and a message with the place and the cause."""

import base64
import subprocess

import grpc
import pytest

from harness.jobs import ScriptedJob
from harness.processes import BIN_DIR, CASES, PATIENCE_S, environment_in
from harness.reflection import ReflectingClient

JOB = """\
kernel: {file: k.c, entry: k}
parameters:
  tile: [1, 2, 4]
constraints:
  - n % tile == 0
  - tile < 8
workloads: {n: [64]}
arguments:
  - {name: y, type: int32, size: n, access: write}
"""


@pytest.fixture
def offline(tunectl, folder):
    """tunectl for a server that is not there."""
    tunectl.env["TUNEFLEET_SERVER"] = f"unix:{folder}/nobody.sock"
    return tunectl


@pytest.mark.parametrize(
    ("old", "new", "phrases"),
    [
        ("file: k.c", "file: gone.c", ["job.yaml:1", "gone.c"]),
        ("constraints:", "constrains:", ["job.yaml:4", "constrains", '"constraints"']),
        ("n % tile", "n % tiel", ["job.yaml:5", "tiel", '"tile"']),
        ("tile < 8", "tile > 8", ["job.yaml:6", "tile > 8"]),
        ("tile < 8", "tile <", ["job.yaml:6", "tile <"]),
        ("  tile:", "  time_ms: [1]\n  tile:", ["job.yaml:3", "time_ms"]),
        ("  tile:", "  i: [1]\n  tile:", ["job.yaml:3", '"i"']),
        ("  tile:", "  n: [1]\n  tile:", ["job.yaml:", '"n"']),
        ("[1, 2, 4]", "[]", ["job.yaml:3", "tile"]),
        ("[1, 2, 4]", "range(10**12)", ["job.yaml:3", "range(10**12)"]),
        ("int32", "int33", ["job.yaml:9", "int33"]),
        ("size: n", "size: 2**63", ["job.yaml:9", "2**63"]),
        ("size: n", "file: gone.npy", ["job.yaml:9", "gone.npy"]),
        ("{n: [64]}", "{n: [64]", ["job.yaml:"]),
    ],
)
def test_a_bad_job_is_refused_without_a_server(offline, folder, old, new, phrases):
    (folder / "k.c").write_text("void k(int* y) {}\n")
    (folder / "job.yaml").write_text(JOB.replace(old, new))
    refusal = offline.run("submit", "job.yaml", status=2)
    assert refusal.stdout == ""
    for phrase in phrases:
        assert phrase in refusal.stderr


def test_a_missing_job_file(offline):
    assert "gone.yaml" in offline.run("submit", "gone.yaml", status=2).stderr


def test_no_server(offline):
    assert "nobody.sock" in offline.run("submit", CASES / "planted/job.yaml", status=3).stderr


def test_no_agent_for_the_target(fleet, folder):
    fleet.start_server()
    job = ScriptedJob(folder, "return 1;", [0])
    assert "no agent" in fleet.tunectl.run("submit", job.file, status=2).stderr
    fleet.start_agent()
    refusal = fleet.tunectl.run("submit", job.file, "--target", "*Z9000*", status=2).stderr
    assert "*Z9000*" in refusal
    assert "--queue" in refusal
    assert fleet.tunectl.json("jobs") == []


def test_native_code_needs_an_agent_that_allows_it(fleet, folder):
    fleet.start_server()
    fleet.start_agent(allow="command")
    job = ScriptedJob(folder, "return 1;", [0])
    assert "--allow cpu" in fleet.tunectl.run("submit", job.file, status=2).stderr


def test_what_is_not_there(fleet):
    fleet.start_server()
    for command in ("status", "watch", "cancel", "trials"):
        assert "404" in fleet.tunectl.run(command, 404, status=1).stderr
    for command in ("best", "history", "revoke"):
        assert "untuned" in fleet.tunectl.run(command, "untuned", status=1).stderr


def test_a_job_in_which_nothing_compiles_fails(host, folder):
    job = ScriptedJob(folder, "return undeclared;", range(3))
    assert "undeclared" in host.submit(job.file, status=1)["message"]


def test_the_server_checks_jobs_itself(fleet):
    source = {"path": "k.c", "content": base64.b64encode(b"void k(int* y) { *y = 1; }").decode()}
    kernel = {"sources": ["k.c"], "files": [source], "entry": "k", "language": "c"}
    output = {"name": "y", "type": "int32", "size": "1", "access": "ACCESS_WRITE"}
    good = {
        "kernel": kernel,
        "parameters": [{"name": "tile", "values": [{"int_value": 1}]}],
        "arguments": [output],
    }
    faults = [
        ({"kernel": kernel | {"sources": ["gone.c"]}}, "gone.c"),
        ({"kernel": kernel | {"files": [source, source | {"path": "../up.h"}]}}, "../up.h"),
        ({"constraints": ["tiel > 0"]}, "tiel"),
        ({"constraints": ["tile > 0", "tile > 8"]}, "tile > 8"),
        ({"constraints": ["(" * 10_000 + "1" + ")" * 10_000]}, "constraint"),
        ({"parameters": [{"name": "time_ms", "values": [{"int_value": 1}]}]}, "time_ms"),
        ({"parameters": [{"name": "tile", "values": [{}]}]}, "tile"),
        ({"search": {"strategy": "psychic"}}, "psychic"),
        ({"search": {"max_trials": -1}}, "max_trials"),
        ({"name": "a\0b"}, "name"),
    ]
    with ReflectingClient(fleet.start_server().address) as client:
        for change, phrase in faults:
            with pytest.raises(grpc.RpcError) as refusal:
                client.call("TuningService/SubmitJob", {"job": good | change, "queue": True})
            assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
            assert phrase in refusal.value.details()
        request = {"job": good, "queue": True, "idempotency_key": "once"}
        ids = {client.call("TuningService/SubmitJob", request)["status"]["id"] for _ in range(2)}
    assert [str(job["id"]) for job in fleet.tunectl.json("jobs")] == list(ids)


@pytest.mark.parametrize(
    ("argv", "phrase"),
    [
        (["tunefleet-server", "--listen", "nonsense"], "nonsense"),
        (["tunefleet-server", "--lease-seconds", "0"], "--lease-seconds"),
        (
            ["tunefleet-server", "--data-dir", "d", "--database-url", "host=/nonexistent"],
            "--data-dir",
        ),
        (["tunefleet-agent"], "--server"),
        (["tunefleet-agent", "--server", "node:nonsense"], "nonsense"),
        (["tunefleet-agent", "--server", "unix:none.sock", "--allow", "all"], '"all"'),
    ],
)
def test_bad_flags(folder, argv, phrase):
    refusal = subprocess.run(
        [BIN_DIR / argv[0], *argv[1:]],
        cwd=folder,
        env=environment_in(folder) | {"TUNEFLEET_LISTEN": f"unix:{folder}/server.sock"},
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        check=False,
    )
    assert refusal.returncode == 2
    assert phrase in refusal.stderr
