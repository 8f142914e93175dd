"""kill -9 of an agent."""

import psutil

from harness.jobs import ScriptedJob, assert_gated_job_succeeds, by_x, gated_job, winner
from harness.processes import is_alive, wait_until


def test_another_agent_takes_its_leases_over(fleet, folder):
    fleet.start_server("--lease-seconds", 2)
    agent = fleet.start_agent()
    job = gated_job(folder)
    job_id = fleet.tunectl.detach(job.file)
    job.await_held()
    agent.kill()
    wait_until(lambda: not fleet.agent_ids(), "the agent is no longer listed")
    assert "agent" in fleet.tunectl.status(job_id)["waiting_for"]

    job.open_gate()
    fleet.start_agent()
    assert_gated_job_succeeds(fleet.tunectl, job_id)


def test_no_process_or_temporary_file_is_left(fleet, folder):
    fleet.start_server()
    agent = fleet.start_agent("--work-dir", folder / "work")
    body = "if (fork() == 0) { setsid(); hold(); _exit(0); } hold(); return 1;"
    job = ScriptedJob(folder, body, [0])
    fleet.tunectl.detach(job.file)
    job.await_held(2)
    processes = agent.descendants() + [psutil.Process(pid) for pid in job.notes("held")]
    assert any((folder / "work").iterdir())

    agent.kill()
    try:
        wait_until(lambda: not any(map(is_alive, processes)), "the agent's processes are gone")
    finally:
        job.open_gate()
    for place in (folder / "work", folder / "agent0/tmp"):
        wait_until(lambda place=place: not any(place.iterdir()), f"{place} is empty")


def test_a_config_that_takes_three_agents_down_is_marked(fleet, folder):
    fleet.start_server("--lease-seconds", 2)
    fleet.start_agent()
    job = gated_job(folder)
    job_id = fleet.tunectl.detach(job.file)
    for victim in (1, 2, 3):
        job.await_held(victim)
        fleet.agents[-1].kill()
        fleet.start_agent()

    assert winner(fleet.tunectl.watch(job_id))["x"] in (4, 6)
    trials = by_x(fleet.tunectl.trials(job_id))
    marked = trials.pop(5)
    assert marked["status"] == "crashed"
    assert "agent" in marked["message"]
    assert [trial["status"] for trial in trials.values()] == ["ok"] * 11
    assert len(job.notes("held")) == 3
