"""Kills and pauses every kind of process during jobs, in an order that follows from a seed."""

import random
import signal
import time

import pytest

from harness.jobs import ScriptedJob, by_x, winner
from harness.processes import paused, signal_all, wait_until

LEASE_S = 2
CONFIGS = 60
STATUS_OK = 1

# The noise tells the measurements of one config apart.
BODY = 'usleep(8000); return 1 + abs(x - atoi(getenv("PLANTED"))) / 10.0f + noise() / 1000;'


class Chaos:
    def __init__(self, fleet, seed):
        self.fleet = fleet
        self.random = random.Random(seed)
        self.server = fleet.start_server("--lease-seconds", LEASE_S)
        self.tap = fleet.start_tap()
        self.agents = [
            fleet.start_agent("--compile-jobs", 1, server=self.tap.address) for _ in range(2)
        ]
        self.jobs = {}  # By id, with the planted winner.
        self.fault_times = []
        self._planting = random.Random(seed)  # Apart, since the number of jobs depends on timing.

    def plan(self, count):
        """Every kind of fault comes once before any comes twice."""
        kinds = [getattr(self, name) for name in dir(self) if name.startswith(("kill_", "pause_"))]
        faults = []
        while len(faults) < count:
            faults += self.random.sample(kinds, len(kinds))
        return faults[:count]

    def inflict(self, fault):
        acknowledged = len(self.acknowledged())
        wait_until(
            lambda: self._keep_busy() and len(self.acknowledged()) > acknowledged,
            "tuning has resumed",
        )
        time.sleep(self.random.uniform(0, 0.3))
        start = time.monotonic()
        fault()
        self.fault_times.append((start, time.monotonic()))

    def kill_agent(self):
        agent = self.random.choice(self.agents)
        agent.kill()
        agent.start()

    def kill_workers(self):
        signal_all(self.random.choice(self.agents).workers(), signal.SIGKILL)

    def kill_server(self):
        self.server.kill()
        self.server.start_again()

    def kill_postgres(self):
        self.fleet.postgres.kill()
        self.fleet.postgres.start()

    def kill_during_final(self):
        kill = self.random.choice(
            [self.kill_agent, self.kill_workers, self.kill_server, self.kill_postgres]
        )
        since = time.monotonic()

        def is_in_final():
            return any(
                grant.lease.HasField("final") and grant.granted_at > since and grant.report is None
                for grant in list(self.tap.grants.values())
            )

        wait_until(lambda: self._keep_busy() and is_in_final(), "a final is being held")
        kill()

    def pause_agent(self):
        self._pause([self.random.choice(self.agents).process])

    def pause_workers(self):
        self._pause(self.random.choice(self.agents).workers())

    def pause_server(self):
        self._pause([self.server.process])

    def pause_postgres(self):
        self._pause(self.fleet.postgres.daemon.tree())

    def acknowledged(self):
        return [grant for grant in self.tap.reported_trials() if grant.acknowledged_at]

    def was_wanted(self, grant):
        """A late report is acknowledged too. This lease cannot have run out before its report."""
        if grant.acknowledged_at - grant.granted_at > LEASE_S / 2:
            return False
        return not any(
            start < grant.acknowledged_at and grant.granted_at < end + LEASE_S / 2
            for start, end in self.fault_times
        )

    def _pause(self, processes):
        with paused(processes):
            time.sleep(LEASE_S * self.random.uniform(1.2, 1.8))

    def _keep_busy(self):
        tunectl = self.fleet.tunectl
        if not self.jobs or tunectl.status(max(self.jobs))["state"] not in ("queued", "running"):
            planted = self._planting.randrange(CONFIGS)
            job = ScriptedJob(
                self.fleet.folder / f"job{len(self.jobs)}",
                BODY,
                range(CONFIGS),
                environment={"PLANTED": str(planted)},
                measure={"samples": 4},
            )
            self.jobs[tunectl.detach(job.file, "--queue")] = (job, planted)
        return True


@pytest.mark.timeout(0)  # Its length is the caller's choice, and each of its waits has a limit.
def test_nothing_is_lost_and_the_planted_winner_wins(fleet, pytestconfig):
    chaos = Chaos(fleet, pytestconfig.getoption("--chaos-seed"))
    for number, fault in enumerate(chaos.plan(pytestconfig.getoption("--chaos-faults")), 1):
        print(number, fault.__name__)
        chaos.inflict(fault)

    stored = {}
    for job_id, (job, planted) in chaos.jobs.items():
        assert winner(fleet.tunectl.watch(job_id)) == {"x": planted}
        assert fleet.tunectl.best(job.file)["config"] == {"x": planted}
        assert len(fleet.tunectl.json("history", job.file)) == 1
        stored[job_id] = by_x(fleet.tunectl.trials(job_id))
        assert sorted(stored[job_id]) == list(range(CONFIGS))
        assert [trial for trial in stored[job_id].values() if trial["status"] != "ok"] == []

    acknowledged = [each for each in chaos.acknowledged() if each.measurement.status == STATUS_OK]
    last_epoch = dict(sorted(chaos.tap.grants))
    kept = 0
    for grant in acknowledged:
        is_kept = stored[grant.lease.job_id][grant.x]["time_ms"] == grant.measurement.time_ms
        was_given_again = grant.lease.id.epoch < last_epoch[grant.lease.id.id]
        assert is_kept or (was_given_again and not chaos.was_wanted(grant)), grant
        kept += is_kept
    print(
        f"{len(chaos.fault_times)} faults in {len(stored)} jobs of {CONFIGS} configs: "
        f"{kept} acknowledged reports are stored, and {len(acknowledged) - kept} came too late"
    )
    assert kept > len(stored) * CONFIGS / 2
