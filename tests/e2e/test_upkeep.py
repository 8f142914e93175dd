"""What an operator does to the data: upgrading, pruning, backing up and restoring."""

import hashlib
import json
import resource
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.jobs import assert_gated_job_succeeds, counts, gated_job, job_with_data, winner
from harness.processes import REPOSITORY, wait_until

RELEASED = Path(__file__).parent / "released/schema_1"
MIGRATIONS = REPOSITORY / "migrations"
RELEASED_MIGRATIONS = {
    "0001_initial.sql": "dc7f3d40eaef24e721bf6718e9cdc99190ec8c0717a1ea8840312aafed1ff663",
    "0002_tokens.sql": "96b782991989e8ea8c648da166dcf6edc535313b40f241e50b24b2cf441ee741",
    "0003_fair_share.sql": "56f09e7606e964926fb39200548ae0368565dccdf3f856940c45df5ac7a2788b",
    "0004_imports.sql": "2acaabc26bc872c7f01a86f4f70c9896783ccdd595dd0ee84a7382d70fb0fcc2",
    "0005_views.sql": "c1a6c74a2539070a9dee9c2ada8b5694c4c222f604be94b2c2c5139c0a709cd7",
}


def keeps(new, old):
    """A later release may add fields."""
    if isinstance(old, dict):
        return all(name in new and keeps(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(keeps, new, old))
    return new == old


def samples_of(tunectl, job_id):
    return [len(trial["samples_ms"]) for trial in tunectl.json("trials", job_id, "--samples")]


@pytest.mark.parametrize(("name", "digest"), RELEASED_MIGRATIONS.items())
def test_a_released_migration_is_never_edited(name, digest):
    assert hashlib.sha256((MIGRATIONS / name).read_bytes()).hexdigest() == digest


def test_the_first_releases_database_opens_whole(fleet):
    fleet.postgres.query(
        fleet.database_url,
        (MIGRATIONS / "0001_initial.sql").read_text()
        + "CREATE TABLE schema_migrations (version integer PRIMARY KEY,"
        " name text NOT NULL DEFAULT '', apply_time timestamptz NOT NULL DEFAULT now())",
    )
    load = ["psql", "-qX", "-v", "ON_ERROR_STOP=1", "-f", RELEASED / "rows.sql"]
    subprocess.run([*load, fleet.database_url], check=True, stdout=subprocess.DEVNULL)
    fleet.start_server()
    for answer in json.loads((RELEASED / "answers.json").read_text()):
        now = fleet.tunectl.json(*answer["arguments"])
        assert keeps(now, answer["output"]), answer["arguments"]
    target = ["--device", "AMD EPYC (2 cores)", "--toolkit", "gcc 12.2.0"]
    assert fleet.tunectl.best("add", *target, n=8)["config"] == {"tile": 2}
    assert fleet.tunectl.json("cancel", 3)["state"] == "cancelled"


def test_gc_deletes_old_samples_and_data_and_keeps_every_result(host, fleet, folder):
    job = job_with_data(folder / "job", b"old")
    first = host.submit(job.file)["id"]
    job.change(x=range(1, 5), baseline={"x": 1})  # Its winner takes the first one's place.
    second = host.submit(job.file)["id"]
    waiting = host.detach(job_with_data(folder / "b", b"new").file, "--queue", "--target", "none")
    before = [host.trials(first), host.best(job.file), host.json("history", job.file)]

    nothing = {"trials": 0, "finals": 0, "blobs": 0, "freed_bytes": 0, "dry_run": False}
    assert host.json("gc") == nothing
    counted = host.json("gc", "--older-than", "0", "--dry-run")
    assert (counted["trials"], counted["finals"], counted["blobs"]) == (8, 1, 1)
    assert all(samples_of(host, first))

    assert host.json("gc", "--older-than", "0") == counted | {"dry_run": False}
    assert not any(samples_of(host, first) + samples_of(host, second))
    assert [host.trials(first), host.best(job.file), host.json("history", job.file)] == before
    assert host.json("gc", "--older-than", "0") == nothing
    kept = fleet.postgres.query(fleet.database_url, "SELECT job_id FROM job_blobs")
    assert kept == str(waiting)

    job.change(x=range(4), baseline={"x": 0})
    again = host.submit(job.file)
    assert (counts(again), winner(again)) == ((0, 4), {"x": 0})


def test_gc_spares_the_trials_that_a_recent_job_reused(host, fleet, folder):
    job = job_with_data(folder / "job", b"data", baseline={"x": 0})
    first = host.submit(job.file)["id"]
    for table, column in (("jobs", "finish"), ("trials", "finish"), ("blobs", "create")):
        age = f"UPDATE {table} SET {column}_time = now() - interval '31 days'"
        fleet.postgres.query(fleet.database_url, age)
    job.change(x=range(2))
    host.submit(job.file)
    done = host.json("gc")
    assert (done["trials"], done["blobs"]) == (2, 0)
    assert [count > 0 for count in samples_of(host, first)].count(True) == 2


def test_gc_spares_the_earlier_final_that_a_served_best_rests_on(host, folder):
    job = job_with_data(folder / "job", b"data")
    host.submit(job.file)
    job.change(name="renamed")
    second = host.submit(job.file)
    assert (counts(second), host.best(job.file)["job_id"]) == ((0, 4), second["id"])
    assert host.json("gc", "--older-than", "0")["finals"] == 0


@pytest.mark.parametrize("age", ["30", "-1d", "soon"])
def test_gc_refuses_an_unclear_age(tunectl, age):
    assert "such as 30d" in tunectl.run("gc", f"--older-than={age}", status=2).stderr


@pytest.mark.parametrize("private", [False, True])
def test_a_backup_from_the_middle_of_a_job_restores_elsewhere(fleet, folder, private):
    tunectl = fleet.tunectl
    server = fleet.start_server("--lease-seconds", 2, private=private)
    agent = fleet.start_agent()
    done = job_with_data(folder / "done", b"data")
    done_id = tunectl.submit(done.file)["id"]
    before = [tunectl.json("trials", done_id, "--samples"), tunectl.best(done.file)]
    running = gated_job(folder / "running")
    running_id = tunectl.detach(running.file)
    running.await_held()

    source = fleet.database_url
    if private:
        source = f"host={folder}/server0/data/postgres/home user=tunefleet dbname=postgres"
    dump = folder / "tunefleet.dump"
    subprocess.run(["pg_dump", "--format=custom", "--file", dump, source], check=True)
    agent.kill_tree()
    server.stop()
    running.open_gate()

    fleet.database_url = fleet.postgres.new_database()
    restore = ["pg_restore", "--no-owner", "--no-privileges", "--single-transaction"]
    subprocess.run([*restore, "--dbname", fleet.database_url, dump], check=True)
    fleet.postgres.query(fleet.database_url, "SELECT install_views_v1()")
    tunectl.env["TUNEFLEET_SERVER"] = address = fleet.launch_server(
        "--lease-seconds", 2
    ).await_address()
    assert [tunectl.json("trials", done_id, "--samples"), tunectl.best(done.file)] == before
    wait_until(lambda: not fleet.agent_ids(), "the old agent is forgotten")
    fleet.start_agent(server=address)
    assert_gated_job_succeeds(tunectl, running_id)
    assert "Uploading" not in tunectl.run("submit", done.file, "--remeasure").stderr


@pytest.mark.parametrize(
    "url",
    [
        "postgres:/tunefleet:hunter2@127.0.0.1/x",
        "postgresql://tunefleet:hunter2%@127.0.0.1/x",
        "postgresql://localhost:hunter2/@127.0.0.1/x",
        "postgresql://tunefleet:hunter2@[::1/x",
        "host=/nowhere password=a hunter2",
        "host=/nowhere password=hunter2 sslmode=maybe",
    ],
)
def test_a_mistyped_database_url_does_not_show_its_password(fleet, url):
    fleet.database_url = url
    server = fleet.launch_server()
    assert server.wait() == 2
    assert "percent-encoded" in server.output()
    assert "hunter2" not in server.output()


def test_a_database_that_is_away_is_waited_for_whatever_words_its_error_has(fleet):
    fleet.database_url = f"host='{fleet.folder}/me@home does not exist in URI'"
    server = fleet.launch_server()
    wait_until(lambda: "me@home" in server.output(), "the server names the socket")
    assert "waiting" in server.output()


@pytest.mark.parametrize("setting", ["user", "dbname"])
def test_a_database_that_turns_the_server_down_is_not_waited_for(fleet, setting):
    fleet.database_url += f"&{setting}=unheard_of"
    server = fleet.launch_server()
    assert server.wait() == 2
    assert "unheard_of" in server.output()


def test_a_server_takes_more_connections_than_its_soft_limit_of_open_files(fleet):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        server = fleet.start_server()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    with ExitStack() as stack:
        for _ in range(300):
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(60)
            connection.connect(server.address.removeprefix("unix:"))
            connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            assert connection.recv(1)  # The server's settings.
