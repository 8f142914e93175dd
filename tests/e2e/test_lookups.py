"""A lookup never gives a config that is wrong for the one who asks: tests/cases/lookups."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tunefleet
from harness.installed import skip_under_sanitizers
from harness.jobs import ScriptedJob, winner
from harness.processes import BIN_DIR, CASES, REPOSITORY, wait_until

LOOKUPS = CASES / "lookups"
RELEASED = Path(__file__).parent / "released/schema_5"


@pytest.fixture(autouse=True)
def library(monkeypatch):
    skip_under_sanitizers()
    monkeypatch.setenv("TUNEFLEET_BIN_DIR", str(BIN_DIR))
    monkeypatch.delenv("TUNEFLEET_SERVER", raising=False)


def by_command(tunectl, kernel, *flags, **workload):
    """The config that `tunectl best` gives, or None."""
    pairs = [f"--workload={name}={value}" for name, value in workload.items()]
    done = tunectl.run("best", kernel, "--json", *flags, *pairs, status=None)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["config"] if done.returncode == 0 else None


def by_library(tunectl, kernel, default=None, **workload):
    """The same from the server, from the cache and from an exported file, which must agree."""
    tunectl.run("export", "--output=all.json")
    where = {"server": tunectl.env["TUNEFLEET_SERVER"], "cache_dir": tunectl.folder / "answers"}
    ways = {
        "server": where | {"deadline_ms": 60_000},
        "cache": where | {"deadline_ms": 0},
        "file": {"bests_path": tunectl.folder / "all.json", "deadline_ms": 60_000},
    }
    configs = []
    for source, keys in ways.items():
        answer = tunefleet.get_best_config(kernel, workload, default, backend="host", **keys)
        assert answer.source in (source, "default")
        configs.append(answer.config if answer.source == source else None)
    assert configs == [configs[0]] * 3
    return configs[0]


def tile(tunectl, job, **workload):
    """The tile that every route gives, or None."""
    status = tunectl.json("jobs")[0]
    configs = [by_command(tunectl, job, **workload)]
    for kernel in (status["kernel_hash"], status["name"]):
        configs.append(by_library(tunectl, kernel, {"tile": 0}, **workload))
    pairs = [f"--workload={name}={value}" for name, value in workload.items()]
    header = tunectl.run("export", job, "--format=header", *pairs, status=None).stdout
    defined = re.search(r"#define tile (\d+)", header)
    configs.append(defined and {"tile": int(defined[1])})
    assert configs == [configs[0]] * 4
    return configs[0] and configs[0]["tile"]


def test_known_wrong(host):
    job = LOOKUPS / "known_wrong/job.yaml"
    host.submit(job, status=1)
    assert (tile(host, job, n=1001), tile(host, job, n=1024)) == (None, 8)
    refusal = host.run("best", job, "--workload=n=1001", status=1).stderr
    assert "tile=8 ended as wrong_result" in refusal
    assert '"N", only "n"' in host.run("best", job, "--workload=N=1024", status=1).stderr


def test_untried_size(host):
    job = LOOKUPS / "untried_size/job.yaml"
    assert re.search(r"exact only .* for n=\d+.*`n % tile == 0`", host.run("submit", job).stdout)
    assert (tile(host, job, n=1003), tile(host, job, n=1024)) == (None, 8)


def test_revoked(host):
    job = LOOKUPS / "revoked/job.yaml"
    host.submit(job)
    assert tile(host, job, n=1024) == 8
    host.run("revoke", job, "--workload=n=1024")
    assert (tile(host, job, n=1024), tile(host, job, n=2048)) == (None, 8)


def test_two_types(host):
    jobs = {name: LOOKUPS / f"two_types/{name}.yaml" for name in ("float", "double")}
    kernel = host.submit(jobs["float"])["kernel_hash"]
    assert by_library(host, kernel, n=256) == {"T": "float", "width": 8}
    assert by_command(host, jobs["double"]) is None
    assert by_library(host, kernel, {"T": "double", "width": 8}, n=256) is None

    host.submit(jobs["double"])
    for name, width in (("float", 8), ("double", 4)):
        own = {"T": name, "width": width}
        assert by_command(host, jobs[name]) == by_command(host, f"axpy_{name}") == own
        assert by_library(host, kernel, {"T": name, "width": 1}, n=256) == own
        assert [best["config"] for best in host.json("export", jobs[name])["bests"]] == [own]
    assert by_library(host, kernel, n=256) is None
    assert "several problems" in host.run("best", kernel, status=1).stderr

    assert "2 bests fit" in host.run("revoke", kernel, status=2).stderr
    host.run("revoke", jobs["float"])
    assert by_command(host, jobs["float"]) is None
    assert by_command(host, jobs["double"]) == {"T": "double", "width": 4}


def test_two_t1_sizes(service):
    large, small = (LOOKUPS / f"two_t1_sizes/p{size}.json" for size in (65536, 1024))
    service.submit(large)
    assert "replaces it in lookups by name" in service.run("submit", small).stdout
    grids = [service.best(kernel)["launch"]["grid"][0] for kernel in (large, small, "inc")]
    assert grids == [1024, 16, 16]


def test_removed_value(host):
    old, new = (LOOKUPS / f"removed_value/{name}.yaml" for name in ("old", "new"))
    host.submit(old)
    assert by_command(host, new) is None
    assert re.search(r"replaced +tile=8 at 1", host.run("submit", new).stdout)
    assert tile(host, new) == 4


def test_new_constraint(host):
    old, new = (LOOKUPS / f"new_constraint/{name}.yaml" for name in ("old", "new"))
    host.submit(old)
    host.submit(new)
    assert [tile(host, new, n=n) for n in (1027, 4099, 4096, 2048)] == [None, None, 8, 8]


def test_shared_after_own(host):
    job, shared = (LOOKUPS / f"shared_after_own/{name}.yaml" for name in ("job", "shared"))
    host.submit(job)
    assert "lookups by hash give tile=1" in host.run("submit", shared).stdout
    assert (tile(host, job, n=1), by_command(host, shared, n=1)) == (1, {"tile": 2})
    assert {entry["change"] for entry in host.json("history", job)} == {"first"}
    assert "the shared winner of two_sizes" in host.run("history", job).stdout


def test_each_size_that_python_tunes_keeps_its_best(host):
    source = "float k(int* y, int n) { y[0] = n; return x == n ? 1 : 2; }"
    for n in (10, 20):
        rows = tunefleet.tune(
            source,
            "k",
            {"y": np.zeros(n, np.int32), "n": np.int32(n)},
            {"x": [10, 20]},
            language="c",
            workload={"n": n},
            measure={"timer": "returned"},
            server=host.env["TUNEFLEET_SERVER"],
        )
    assert [by_library(host, rows.kernel_hash, n=n) for n in (10, 20)] == [{"x": 10}, {"x": 20}]


def test_a_revoke_by_an_admin_outlasts_every_submitter(fleet, folder):
    fleet.start_server("--admin-token-file", folder / "admin.token")
    admin = fleet.tunectl
    admin.env["TUNEFLEET_TOKEN"] = (folder / "admin.token").read_text().strip()
    tokens = {
        name: admin.run("token", "create", name, "--role", role).stdout.strip()
        for name, role in (("alice", "submit"), ("bob", "submit"), ("nodes", "agent"))
    }
    fleet.start_agent(env={"TUNEFLEET_TOKEN": tokens["nodes"]})
    alice, bob = admin.having(token=tokens["alice"]), admin.having(token=tokens["bob"])
    job = ScriptedJob(folder, "return 10 - x;", range(3))
    first = alice.submit(job.file)
    job.change(name="mine", constraints=["x < 2"])
    assert "under the rules of alice" in bob.run("submit", job.file).stdout
    assert bob.best(first["kernel_hash"])["job_id"] == first["id"]

    job.change(name="scripted", constraints=[])
    admin.run("revoke", job.file)
    assert winner(alice.submit(job.file, "--remeasure")) == {"x": 1}
    assert "its revoker" in alice.run("revoke", job.file, "--undo", status=3).stderr
    admin.run("revoke", job.file, "--undo")
    admin.run("revoke", job.file, "--undo", status=1)
    assert winner(alice.submit(job.file)) == {"x": 2}


def load_released(fleet):
    """The rows of the second release, in its schema."""
    scripts = sorted((REPOSITORY / "migrations").glob("*.sql"))[:5]
    fleet.postgres.query(
        fleet.database_url,
        "".join(script.read_text() for script in scripts)
        + "CREATE TABLE schema_migrations (version integer PRIMARY KEY,"
        " name text NOT NULL DEFAULT '', apply_time timestamptz NOT NULL DEFAULT now())",
    )
    load = ["psql", "-qX", "-v", "ON_ERROR_STOP=1", "-f", RELEASED / "rows.sql"]
    subprocess.run([*load, fleet.database_url], check=True, stdout=subprocess.DEVNULL)


def test_what_the_last_release_stored_gives_the_same_exact_answers(fleet, folder):
    load_released(fleet)
    address = fleet.start_server().address
    cache = shutil.copytree(RELEASED / "cache", folder / "cache")
    bests = json.loads((RELEASED / "bests.json").read_text())["bests"]
    assert len(bests) == 7
    target = {name: bests[0][name] for name in ("device", "toolkit")}
    ways = {
        "cache": {"server": address, "deadline_ms": 0, "cache_dir": cache},
        "file": {"bests_path": RELEASED / "bests.json"},
        "server": {"server": address, "deadline_ms": 60_000, "cache_dir": cache},
    }
    for source, keys in ways.items():
        for best in bests:
            asked = (best["kernel_hash"], best["workload"], best["config"])
            answer = tunefleet.get_best_config(*asked, **target, **keys)
            assert (answer.source, answer.match, answer.config) == (source, "exact", best["config"])
            assert answer.time_ms == best["time_ms"]

    def old_tile(job, n):
        flags = [f"--{name}={value}" for name, value in target.items()]
        return by_command(fleet.tunectl, job, *flags, n=n)

    # What it knew to be wrong, or had revoked, now counts.
    assert old_tile(LOOKUPS / "known_wrong/job.yaml", 1001) is None
    assert old_tile(LOOKUPS / "revoked/job.yaml", 1024) is None
    assert old_tile(LOOKUPS / "shared_after_own/shared.yaml", 1) == {"tile": 2}
    fleet.tunectl.run("revoke", LOOKUPS / "revoked/job.yaml", "--undo")
    assert old_tile(LOOKUPS / "revoked/job.yaml", 1024) == {"tile": 8}

    # Its bests follow the rules of their next job.
    assert old_tile("twice_s", 1027) == {"tile": 8}
    rename = "UPDATE jobs SET submitter = (SELECT submitter FROM jobs ORDER BY id DESC LIMIT 1)"
    fleet.tunectl.detach(LOOKUPS / "removed_value/old.yaml", "--queue")
    fleet.postgres.query(fleet.database_url, rename)  # To whoever runs this test.
    fleet.tunectl.detach(LOOKUPS / "new_constraint/new.yaml", "--queue")
    wait_until(lambda: old_tile("twice_s", 1027) is None, "the new constraint holds")
    assert old_tile("twice_s", 4096) == {"tile": 8}


def test_a_server_follows_a_restore_that_it_is_not_told_of(host, fleet, folder):
    job = ScriptedJob(folder, "return 10 - x;", range(2), workloads={"n": [10]})
    host.submit(job.file)
    dump = ["pg_dump", "--clean", "--if-exists", fleet.database_url]
    backup = subprocess.check_output(dump)
    job.change(x=range(3), workloads={"n": [10, 20]})
    host.submit(job.file)
    assert [host.best("scripted", n=n)["config"] for n in (10, 20)] == [{"x": 2}] * 2

    fleet.agents[0].stop()
    restore = ["psql", "-qX", fleet.database_url]
    subprocess.run(restore, input=backup, check=True, stdout=subprocess.DEVNULL)
    wait_until(
        lambda: [by_command(host, "scripted", n=n) for n in (10, 20)] == [{"x": 1}] * 2,
        "the restored bests are served",
    )
