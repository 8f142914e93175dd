"""No wrong config wins under default settings, and right ones that round differently still do."""

import pytest

from harness.jobs import winner
from harness.processes import CASES

WINNERS = CASES / "winners"


@pytest.mark.parametrize(
    ("case", "config", "wrong"),
    [
        ("transposed_bf16", {"FAST": 0}, 1),
        ("small_update", {"mode": 0}, 1),
        ("heat_step", {"mode": 0}, 2),
        ("masked_scores", {"mode": 0}, 1),
        ("dropped_tail", {"unroll": 1}, 2),
        ("nan_mask", {"mode": 0}, 1),
        ("reordered_sum", {"split": 16}, 0),
        ("needs_positive", {"mode": 1}, 0),
    ],
)
def test_the_right_config_wins(service, case, config, wrong):
    status = service.submit(WINNERS / case / "job.yaml")
    assert winner(status) == config
    assert status["results"][0]["verified"] == "baseline"
    failures = [
        trial["status"] for trial in service.trials(status["id"]) if trial["status"] != "ok"
    ]
    assert failures == ["wrong_result"] * wrong


def test_a_majority_does_not_make_a_baseline_right(service):
    status = service.submit(WINNERS / "wrong_majority/job.yaml", status=1)
    assert status["results"] == []
    assert "Name a `baseline`" in str(status)


def test_no_config_runs_on_the_thread_count_of_another(service, folder):
    # The default has to be more than one thread, also on a machine with one core.
    case = WINNERS / "thread_count"
    (folder / "k.c").write_text((case / "k.c").read_text())
    job = folder / "job.yaml"
    job.write_text((case / "job.yaml").read_text() + "environment: {OMP_NUM_THREADS: '2'}\n")
    status = service.submit(job)
    assert winner(status)["threads"] == 1
    for trial in service.trials(status["id"]):
        if trial["config"]["threads"] == 0:
            assert trial["time_ms"] == (9 if trial["config"]["variant"] else 5)


def test_an_update_that_is_lost_in_rounding_is_not_called_verified(service, folder):
    (folder / "k.c").write_text(
        "float step(float* w) { for (int i = 0; i < 64; ++i) w[i] += 1e-12f; return 1 + v; }"
    )
    job = folder / "job.yaml"
    job.write_text("""
kernel: {file: k.c, entry: step}
parameters: {v: [0, 1]}
arguments: [{name: w, type: float32, size: 64, access: read_write, fill: {random: [1, 2]}}]
measure: {timer: returned}
""")
    status = service.submit(job)
    assert status["results"][0]["verified"] == "none"
    assert "leaves w as it was" in str(status)
    assert service.best(job)["verified"] == "none"
