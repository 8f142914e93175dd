"""PostgreSQL dies or hangs under a running server."""

import grpc
import pytest

from harness.jobs import ScriptedJob, assert_gated_job_succeeds, gated_job
from harness.processes import paused, wait_until
from harness.reflection import ReflectingClient


def test_lookups_go_on_and_tuning_resumes(fleet, folder):
    server = fleet.start_server("--lease-seconds", 2)
    fleet.start_agent()
    tuned = ScriptedJob(folder / "tuned", "return 1 + x;", range(2), name="tuned")
    fleet.tunectl.submit(tuned.file)
    before = fleet.tunectl.best(tuned.file)
    job = gated_job(folder)
    job_id = fleet.tunectl.detach(job.file)
    job.await_held()

    with paused(fleet.postgres.daemon.tree()):
        assert fleet.tunectl.best(tuned.file) == before
    fleet.postgres.kill()
    job.open_gate()
    assert fleet.tunectl.best(tuned.file) == before
    with ReflectingClient(server.address) as client, pytest.raises(grpc.RpcError) as refusal:
        client.call("TuningService/GetJob", {"id": job_id})
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE

    fleet.postgres.start()
    assert_gated_job_succeeds(fleet.tunectl, job_id)
    assert fleet.tunectl.best(job.file)["config"] == {"x": 5}


def test_a_server_learns_what_was_published_while_it_was_cut_off(fleet, folder):
    first, second = fleet.start_server(), fleet.start_server()
    fleet.start_agent(server=first.address)
    job = ScriptedJob(folder, "return 1 + x;", range(2))
    with paused([second.process]):
        fleet.postgres.stop()
        fleet.postgres.start()
        fleet.tunectl.submit(job.file, "--queue")
    wait_until(
        lambda: (
            not fleet.tunectl.run(
                "best", job.file, "--server", second.address, status=None
            ).returncode
        ),
        "the second server has the best",
    )


def test_a_server_waits_for_its_database(fleet):
    fleet.postgres.stop()
    server = fleet.launch_server()
    wait_until(lambda: "database" in server.output(), "the server says what it lacks")
    fleet.postgres.start()
    server.await_address()
    assert fleet.tunectl.json("jobs") == []
