"""Filling and moving the data folder of a private PostgreSQL."""

import subprocess

from harness.jobs import ScriptedJob
from harness.processes import BIN_DIR, PATIENCE_S


def server_says(tunectl, *flags, status):
    argv = [BIN_DIR / "tunefleet-server", *flags]
    done = subprocess.run(
        argv, env=tunectl.env, capture_output=True, text=True, timeout=PATIENCE_S, check=False
    )
    assert done.returncode == status, done.stderr
    return done.stderr


def test_a_dump_restores_into_a_new_data_folder_and_no_other(tunectl, folder):
    job = ScriptedJob(folder, "return 9 - x;", range(3))
    job_id = tunectl.submit(job.file)["id"]
    before = [tunectl.json("trials", job_id, "--samples"), tunectl.best(job.file)]
    data, dump, cut = tunectl.home / "server", folder / "my dump", folder / "cut"
    source = f"host={data}/postgres/home user=tunefleet dbname=postgres"
    subprocess.run(["pg_dump", "--format=custom", "--file", dump, source], check=True)
    assert "another server" in server_says(tunectl, "--restore", dump, status=2)
    tunectl.run("local", "stop")
    assert "already holds" in server_says(tunectl, "--restore", dump, status=2)
    tunectl.env["TUNEFLEET_POSTGRES_BIN"] = str(folder)
    assert "no later one" in server_says(tunectl, "--upgrade-postgres", status=2)
    del tunectl.env["TUNEFLEET_POSTGRES_BIN"]

    data.rename(folder / "lost")
    cut.write_bytes(dump.read_bytes()[:-2000])
    assert "cannot restore" in server_says(tunectl, "--restore", cut, status=2)
    server_says(tunectl, "--data-dir", data, "--restore", dump, status=0)

    # As if a move had been killed between its two renames.
    (data / "postgres/home/cluster").rename(data / "postgres/home/next")
    assert [tunectl.json("trials", job_id, "--samples"), tunectl.best(job.file)] == before
    job.change(range(4))
    assert tunectl.submit(job.file)["trials"]["reused"] == 3


def test_what_cannot_be_moved_is_refused_and_makes_no_folder(tunectl, folder):
    (folder / "dump.sql").write_text("SELECT 1;")
    for flags, complaint in [
        (["--restore", folder / "missing"], "missing"),
        (["--restore", folder / "dump.sql"], "--format=custom"),
        (["--upgrade-postgres"], "holds no database"),
        (["--upgrade-postgres", "--restore", "dump"], "not both"),
        (["--upgrade-postgres", "--database-url", f"host={folder}"], "not a --database-url"),
    ]:
        assert complaint in server_says(tunectl, *flags, status=2)
    assert not tunectl.home.exists()
