"""A worker that something else kills, as the kernel does when memory runs out."""

import os
import signal

from harness.jobs import assert_gated_job_succeeds, gated_job


def test_the_config_is_not_blamed(host, folder):
    job = gated_job(folder)
    job_id = host.detach(job.file)
    os.kill(job.await_held(), signal.SIGKILL)
    job.await_held(2)
    job.open_gate()
    assert_gated_job_succeeds(host, job_id)
