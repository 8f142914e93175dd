"""The database runs out of room, or is kept from that."""

import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.fleet import Fleet, Server
from harness.jobs import job_with_data
from harness.postgres import Postgres
from harness.processes import BIN_DIR, environment_in, wait_until
from harness.prometheus import scrape

MIB = 1 << 20
LARGE = 64 * MIB  # From this size on, a data file has a table of its own.


def on_small_disk(path, mib):
    """A command's prefix, with which it sees a file system of that size at `path`."""
    if subprocess.run(["unshare", "-Urm", "true"], check=False).returncode:
        pytest.skip("a small disk is mounted in a user namespace, and this machine allows none")
    mount = f'mkdir -p {path} && mount -t tmpfs -o size={mib}m,mode=700 small {path} && exec "$@"'
    # PostgreSQL refuses to run as root.
    return ["unshare", "-Urm", "sh", "-c", mount, "sh", "unshare", "--map-user=1", "--map-group=1"]


@pytest.fixture
def cramped(folder):
    """A fleet whose tables are on a small disk, and that disk. PostgreSQL's log is elsewhere."""
    (folder / "postgres").mkdir()
    folder.chmod(0o755)
    disk = folder / "postgres/disk"
    postgres = Postgres(folder / "postgres", on_small_disk(disk, 90))
    with contextlib.closing(Fleet(folder, postgres)) as fleet:
        postgres.query(fleet.database_url, f"CREATE TABLESPACE small LOCATION '{disk}'")
        fleet.database_url = postgres.new_database("TABLESPACE small")
        yield fleet, Path(f"/proc/{postgres.daemon.pid}/root{disk}")
    postgres.stop()


def fill(disk, but=0):
    """As its owner, the only user that its namespace knows."""
    owner = disk.stat()

    def take_the_rest():
        argv = ["fallocate", "--length", str(shutil.disk_usage(disk).free - but), disk / "filler"]
        taken = subprocess.run(argv, user=owner.st_uid, group=owner.st_gid, check=False)
        return taken.returncode == 0

    wait_until(take_the_rest, "the database has taken no page meanwhile")


def test_a_full_disk_is_told_of_and_gc_makes_room(cramped, folder):
    fleet, disk = cramped
    tunectl = fleet.tunectl
    server = fleet.start_server("--metrics-listen", "127.0.0.1:0")
    bystander = fleet.start_server()
    old = job_with_data(folder / "old", bytes(LARGE))
    tunectl.run("cancel", tunectl.detach(old.file, "--queue"))

    free = shutil.disk_usage(disk).free
    oversized = job_with_data(folder / "oversized", bytes(LARGE + 1))
    assert "disk is full" in tunectl.run("submit", oversized.file, "--queue", status=2).stderr
    assert shutil.disk_usage(disk).free > free - MIB

    fleet.start_agent(server=server.address)
    job = job_with_data(folder / "job", b"data", "hold(); return 1 + x;")
    job.change(x=range(60))
    job_id = tunectl.detach(job.file)
    job.await_held()
    fill(disk)
    job.open_gate()
    for asked in (tunectl, tunectl.having(server=bystander.address)):
        wait_until(
            lambda asked=asked: "disk is full" in asked.status(job_id)["waiting_for"],
            "the status names the cause",
        )
    served = scrape(server)
    assert served["database_up"] == 0
    assert served['database_errors_total{cause="full"}'] > 1
    assert served['database_errors_total{cause="away"}'] == 0
    assert "[error] the database's disk is full" in server.output()

    assert tunectl.json("gc", "--older-than", "0")["blobs"] == 1
    assert shutil.disk_usage(disk).free > LARGE * 0.9
    assert tunectl.watch(job_id)["trials"]["measured"] == 60


def test_gc_makes_room_after_an_upload_of_a_small_file_has_taken_the_last_of_it(cramped, folder):
    fleet, disk = cramped
    fleet.start_server()
    fill(disk, but=4 * MIB)
    job = job_with_data(folder / "job", bytes(8 * MIB))
    assert "disk is full" in fleet.tunectl.run("submit", job.file, "--queue", status=2).stderr
    fleet.tunectl.run("gc")
    assert shutil.disk_usage(disk).free > 2 * MIB


def test_a_private_database_takes_no_file_that_its_disk_has_no_room_for(fleet, folder):
    data = folder / "data"
    argv = [BIN_DIR / "tunefleet-server", "--data-dir", data, "--listen", f"unix:{folder}/s.sock"]
    server = Server([*on_small_disk(data, 120), *argv], environment_in(folder), folder / "s.log")
    fleet.servers.append(server)
    tunectl = fleet.tunectl.having(server=server.await_address())
    job = job_with_data(folder / "job", bytes(20 * MIB))
    assert "on the database's disk" in tunectl.run("submit", job.file, "--queue", status=2).stderr
    tunectl.detach(job_with_data(folder / "small", b"data").file, "--queue")


def test_each_submitter_has_a_quota_which_gc_frees(fleet, folder):
    fleet.start_server("--data-quota-mib", 1, "--admin-token-file", folder / "admin.token")
    admin = fleet.tunectl.having(token_file=folder / "admin.token")
    alice, bob = (
        fleet.tunectl.having(
            token=admin.json("token", "create", name, "--role", "submit")["secret"]
        )
        for name in ("alice", "bob")
    )
    first, second, third = (
        job_with_data(folder / name, name.encode() * (MIB * 2 // 3)).file for name in "abc"
    )
    job_id = alice.detach(first, "--queue")
    assert "past your quota of 1.0 MiB" in alice.run("submit", second, "--queue", status=2).stderr
    bob.detach(second, "--queue")

    alice.run("cancel", job_id)
    alice.run("cancel", job_id)
    admin.run("gc", "--older-than", "0")
    alice.detach(third, "--queue")
    log = fleet.servers[0].output()
    assert log.count(f'job {job_id} was cancelled by "alice"') == 1
    assert 'gc by "admin" deleted 1 data files' in log


def test_gc_deletes_what_a_dead_server_had_of_an_upload(fleet):
    fleet.start_server()
    fleet.postgres.query(
        fleet.database_url,
        "INSERT INTO blobs (size_bytes, create_time)"
        " VALUES (5, now() - interval '2 min'), (7, now())",
    )
    assert fleet.tunectl.json("gc")["freed_bytes"] == 5
