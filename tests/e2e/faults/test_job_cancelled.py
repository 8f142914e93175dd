"""A job that is cancelled in the middle of a launch."""

import psutil

from harness.jobs import counts, gated_job, winner
from harness.processes import is_alive, wait_until


def test_the_work_stops_and_the_trials_are_kept(host, folder):
    job = gated_job(folder)
    job_id = host.detach(job.file)
    worker = psutil.Process(job.await_held())
    host.run("cancel", job_id)
    wait_until(lambda: not is_alive(worker), "the kernel is stopped", timeout_s=30)
    assert host.watch(job_id, status=1)["state"] == "cancelled"
    host.run("best", job.file, status=1)
    kept = len(host.trials(job_id))
    assert 1 <= kept < 12

    job.open_gate()
    again = host.submit(job.file)
    assert (winner(again), counts(again)) == ({"x": 5}, (12 - kept, kept))
