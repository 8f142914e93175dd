"""How a best gives way to another, and how it is withdrawn."""

from harness.jobs import ScriptedJob, winner


def changes(tunectl, job):
    """Oldest first."""
    history = reversed(tunectl.json("history", job.file))
    return [(each["revision"], each["change"], each["config"]) for each in history]


def test_a_better_config_takes_over_until_it_is_revoked(host, folder):
    job = ScriptedJob(folder, "return 10 - x + noise() / 100;", [0, 1])
    host.submit(job.file)
    job.change(x=[0, 1, 2])
    host.submit(job.file)
    assert host.best(job.file)["config"] == {"x": 2}

    reason = "it's wrong'); DROP TABLE bests; --"
    host.run("revoke", job.file, "--revision", 1, status=2)
    assert host.json("revoke", job.file, "--reason", reason)["revoked_config"] == {"x": 2}
    assert host.best(job.file)["config"] == {"x": 1}
    assert changes(host, job) == [
        (1, "first", {"x": 1}),
        (2, "better", {"x": 2}),
        (3, "revoked", {"x": 1}),
    ]
    assert host.json("history", job.file)[0]["reason"] == reason

    assert winner(host.submit(job.file, "--remeasure")) == {"x": 1}
    assert host.best(job.file)["config"] == {"x": 1}
    assert host.json("revoke", job.file, "--undo")["change"] == "lifted"
    assert host.submit(job.file)["results"][0]["replaced"]["config"] == {"x": 1}
    assert host.best(job.file)["config"] == {"x": 2}


def test_revoking_the_only_best_leaves_none(host, folder):
    job = ScriptedJob(folder, "return 1 + x;", range(2))
    host.submit(job.file)
    host.run("revoke", job.file)
    host.run("best", job.file, status=1)
    host.run("revoke", job.file, status=1)
    assert changes(host, job) == [(1, "first", {"x": 0}), (2, "revoked", None)]


def test_a_shorter_search_does_not_displace_a_better_best(host, folder):
    job = ScriptedJob(folder, "return 10 - x + noise() / 100;", range(4))
    host.submit(job.file)
    host.submit(job.file, "--remeasure", "--max-trials=2")
    assert host.best(job.file)["config"] == {"x": 3}


def test_an_unverified_winner_does_not_displace_a_verified_best(host, folder):
    job = ScriptedJob(folder, "if (x == 2) *out = 0; return 10 - x;", range(3))
    assert winner(host.submit(job.file)) == {"x": 1}
    job.change(verify=False)
    (result,) = host.submit(job.file)["results"]
    assert (result["config"], result["verified"], result["served"]) == ({"x": 2}, "none", False)
    assert host.best(job.file)["config"] == {"x": 1}


def test_a_best_that_no_longer_verifies_is_replaced(host, folder):
    body = 'if (x == 2 && exists(FOLDER "broken")) *out = 0; return 10 - x;'
    job = ScriptedJob(folder, body, range(3))
    host.submit(job.file)
    (folder / "broken").touch()
    host.submit(job.file, "--remeasure")
    assert changes(host, job) == [(1, "first", {"x": 2}), (2, "replaced", {"x": 1})]
