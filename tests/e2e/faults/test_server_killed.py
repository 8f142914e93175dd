"""kill -9 or SIGTERM of a server in the middle of a job."""

import json

import pytest

from harness.jobs import ScriptedJob, assert_gated_job_succeeds, gated_job, winner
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


@pytest.mark.parametrize("victim", ["planner", "other"])
def test_with_two_servers_either_may_die(fleet, folder, victim):
    tunectl = fleet.tunectl
    servers = [fleet.start_server("--lease-seconds", 3600)]
    first_agent = fleet.start_agent(server=f"{servers[0].address},unix:{folder}/server1.sock")
    tuned = ScriptedJob(folder / "tuned", "return 1 + x;", range(2))
    tunectl.submit(tuned.file)
    job = gated_job(folder)
    job_id = tunectl.detach(job.file)
    job.await_held()
    servers.append(fleet.start_server("--lease-seconds", 3600))
    if victim == "other":
        servers.reverse()

    # The watcher, the lookups and the second agent all start with the one that will die.
    tunectl.env["TUNEFLEET_SERVER"] = addresses = ",".join(each.address for each in servers)
    fleet.start_agent(server=addresses)
    with tunectl.spawn("watch", job_id, "--json") as watcher:
        try:
            assert tunectl.best(tuned.file)["config"] == {"x": 0}
            servers[0].kill()
            assert tunectl.best(tuned.file)["config"] == {"x": 0}
            job.open_gate()
            stdout, stderr = watcher.communicate(timeout=PATIENCE_S)
        finally:
            watcher.kill()
    assert watcher.returncode == 0, stderr
    assert winner(json.loads(stdout)) == {"x": 5}
    assert_gated_job_succeeds(tunectl, job_id)
    assert tunectl.best(job.file)["config"] == {"x": 5}
    assert first_agent.running()
    wait_until(lambda: len(fleet.agent_ids()) == 2, "both agents are with the server that is left")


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
