"""kill -9 or SIGTERM of a server in the middle of a job."""

import json

import pytest

from harness.jobs import assert_gated_job_succeeds, gated_job, winner
from harness.processes import PATIENCE_S, is_alive, wait_until


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_the_agent_resends_what_was_not_acknowledged(fleet, folder, end):
    server = fleet.start_server("--lease-seconds", 3600)
    tap = fleet.start_tap()
    fleet.start_agent(server=tap.address)
    job = gated_job(folder)
    job_id = fleet.tunectl.detach(job.file)
    job.await_held()
    getattr(server, end)()
    job.open_gate()
    server.start_again()
    assert_gated_job_succeeds(fleet.tunectl, job_id)
    assert sorted(grant.x for grant in tap.reported_trials()) == list(range(12))


def test_a_watcher_and_an_agent_move_to_the_other_server(fleet, folder):
    first, second = fleet.start_server(), fleet.start_server()
    fleet.start_agent()
    fleet.tunectl.env["TUNEFLEET_SERVER"] = f"{first.address},{second.address}"
    job = gated_job(folder)
    with fleet.tunectl.spawn("submit", job.file, "--json") as watcher:
        try:
            job.await_held()
            first.kill()
            job.open_gate()
            stdout, stderr = watcher.communicate(timeout=PATIENCE_S)
        finally:
            watcher.kill()
    assert watcher.returncode == 0, stderr
    assert winner(json.loads(stdout)[0]) == {"x": 5}


def test_the_next_server_takes_the_private_database_over(fleet, folder):
    server = fleet.start_server(private=True)
    fleet.start_agent()
    job = gated_job(folder)
    job_id = fleet.tunectl.detach(job.file)
    job.await_held()
    server.kill()
    server.start_again()
    job.open_gate()
    assert_gated_job_succeeds(fleet.tunectl, job_id)

    postgres = server.descendants()
    assert postgres
    assert server.stop() == 0
    wait_until(lambda: not any(map(is_alive, postgres)), "PostgreSQL has stopped with it")
