"""SIGTERM to an agent."""

from harness.jobs import assert_gated_job_succeeds, gated_job


def test_its_leases_go_back_at_once_and_without_blame(fleet, folder):
    fleet.start_server("--lease-seconds", 3600)
    fleet.start_agent()
    job = gated_job(folder)
    job_id = fleet.tunectl.detach(job.file)
    for turn in (1, 2, 3, 4):  # Once more than a config may take an agent down.
        job.await_held(turn)
        assert fleet.agents[-1].stop() == 0
        assert not fleet.agent_ids()
        fleet.start_agent()
    job.open_gate()
    assert_gated_job_succeeds(fleet.tunectl, job_id)
