"""A search on a new target starts from what the same kernel did on another."""

from harness.jobs import ScriptedJob, counts, winner

# No model can guess where the fast configs are: only the first target's trials tell.
NEEDLES = "return x == 137 ? 1 : 2 + x * 7919 % 101 / 10.0f;"


def test_a_second_target_starts_from_the_first(host, folder):
    job = ScriptedJob(folder, NEEDLES, range(200), measure={"samples": 3})
    (gcc,) = host.submit(job.file, "--target", "gcc*")["results"]
    assert gcc["config"] == {"x": 137}

    job.change(search={"strategy": "auto", "max_trials": 5, "warm_start": False})
    cold = host.submit(job.file, "--target", "clang 19*")
    assert winner(cold) != {"x": 137}
    assert cold["searches"][0]["warm_start"] == []

    job.change(search={"warm_start": True})
    warm = host.submit(job.file, "--target", "clang 19*", "--remeasure")
    assert winner(warm) == {"x": 137}
    assert counts(warm) == (5, 0)  # Hints are never taken for measurements.
    assert any(gcc["toolkit"] in source for source in warm["searches"][0]["warm_start"])
    assert gcc["toolkit"] in host.run("status", warm["id"]).stdout


def test_an_edited_kernel_starts_from_its_earlier_version(host, folder):
    first = host.submit(ScriptedJob(folder, NEEDLES, range(200), measure={"samples": 3}).file)
    edited = ScriptedJob(folder, f"(void)0; {NEEDLES}", range(200))
    second = host.submit(edited.file, "--strategy", "auto", "--max-trials", 5)
    assert second["kernel_hash"] != first["kernel_hash"]
    assert (winner(second), counts(second)) == ({"x": 137}, (5, 0))
