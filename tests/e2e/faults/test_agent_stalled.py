"""An agent that stops for longer than its leases last, and reports late or twice."""

import itertools
import signal

import pytest

from harness.jobs import ScriptedJob, assert_gated_job_succeeds, counts, gated_job, statuses
from harness.processes import wait_until
from harness.reflection import ReflectingClient


def test_its_leases_expire_and_its_late_reports_change_nothing(fleet, folder):
    fleet.start_server("--lease-seconds", 2)
    # Through the tap its connection stays open, so only the lease can run out.
    stalled = fleet.start_agent(server=fleet.start_tap().address)
    job = gated_job(folder)
    job_id = fleet.tunectl.detach(job.file)
    job.await_held()
    stalled.signal(signal.SIGSTOP)
    job.open_gate()
    other = fleet.start_agent()
    assert_gated_job_succeeds(fleet.tunectl, job_id)
    before = fleet.tunectl.trials(job_id), fleet.tunectl.best(job.file)

    other.stop()
    stalled.signal(signal.SIGCONT)
    wait_until(fleet.agent_ids, "the agent is back")
    fleet.tunectl.submit(ScriptedJob(folder / "next", "return 1;", [0]).file, "--queue")
    assert (fleet.tunectl.trials(job_id), fleet.tunectl.best(job.file)) == before


@pytest.mark.parametrize("stale", [0, 1, 10_000])  # The last is more than gRPC buffers.
def test_it_is_welcomed_back_over_a_silent_connection(fleet, stale):
    """A proxy keeps an agent's pings to itself, so no answer to one carries the welcome along."""
    fleet.start_server()
    with ReflectingClient(fleet.servers[0].address) as client:
        held = [{"id": 1 + number, "epoch": 1} for number in range(stale)]
        hello = {"agent_id": "stalled", "host": "node", "held": held}
        for _ in range(5):  # A new connection still has gRPC's own traffic.
            with client.work({"hello": hello}) as responses:
                kinds = list(itertools.islice(responses, 1 + stale))
            assert kinds == ["welcome"] + ["revoke"] * stale


def test_a_long_launch_keeps_its_lease(fleet, folder):
    fleet.start_server("--lease-seconds", 3)
    tap = fleet.start_tap()
    fleet.start_agent(server=tap.address)
    body = 'if (!exists(FOLDER "slept")) { note(FOLDER "slept", 1); sleep(7); } return 1;'
    fleet.tunectl.submit(ScriptedJob(folder, body, [0]).file)
    assert sum(grant.lease.HasField("trial") for grant in tap.grants.values()) == 1


def test_a_repeated_report_counts_once(fleet, folder):
    fleet.start_server()
    tap = fleet.start_tap(lambda request: [request] * (3 if request.HasField("report") else 1))
    fleet.start_agent(server=tap.address)
    job = ScriptedJob(folder, "return 1 + x;", range(10))
    status = fleet.tunectl.submit(job.file)
    assert counts(status) == (10, 0)
    assert statuses(fleet.tunectl.trials(status["id"])) == dict.fromkeys(range(10), "ok")
    assert len(fleet.tunectl.json("history", job.file)) == 1
