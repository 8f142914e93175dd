"""PostgreSQL is there, but does not serve."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.jobs import ScriptedJob
from harness.processes import Daemon, wait_until
from harness.prometheus import scrape
from harness.reflection import ReflectingClient
from harness.views import as_new_user

METRICS = ("--metrics-listen", "127.0.0.1:0")


def test_heartbeats_go_on_while_slow_calls_hold_every_connection_that_they_may(fleet):
    server = fleet.start_server()

    def ask(sql):
        return fleet.postgres.query(fleet.database_url, sql)

    with ReflectingClient(server.address) as client, ThreadPoolExecutor(24) as threads:
        client.call("LookupService/ListMisses", {})
        with fleet.postgres.locked(fleet.database_url, "misses"):
            for _ in range(24):
                threads.submit(client.call, "LookupService/ListMisses", {})
            blocked = (
                "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'misses'::regclass"
            )
            wait_until(lambda: int(ask(blocked)) >= 12, "the calls are stuck")
            later = ask("SELECT max(expire_time) + interval '1 s' FROM servers")
            renewed = f"SELECT 1 FROM servers WHERE expire_time > '{later}'"
            wait_until(lambda: ask(renewed), "the server renews its row")


def test_a_statement_that_times_out_is_not_an_outage(fleet):
    url = fleet.database_url
    fleet.database_url += "&options=-clock_timeout%3D100"
    server = fleet.start_server(*METRICS)
    with fleet.postgres.locked(url, "misses"):
        assert "cut a statement short" in fleet.tunectl.run("misses", status=3).stderr
    fleet.database_url = url + "&options=-cstatement_timeout%3D1000"
    other = fleet.tunectl.having(server=fleet.start_server().address)
    with fleet.postgres.locked(url, "misses"):
        assert "cut a statement short" in other.run("misses", status=3).stderr
    served = scrape(server)
    assert served['database_errors_total{cause="timeout"}'] > 0
    assert served['database_errors_total{cause="away"}'] == 0


def test_a_denied_permission_is_named_and_holds_jobs_up_until_it_is_granted(fleet, folder):
    admin_url = fleet.database_url
    user, fleet.database_url = as_new_user(fleet)
    fleet.postgres.query(admin_url, f"GRANT CREATE ON SCHEMA public TO {user}")
    server = fleet.start_server(*METRICS)
    fleet.start_agent()
    fleet.postgres.query(admin_url, f"REVOKE INSERT ON trials FROM {user}")
    job_id = fleet.tunectl.detach(ScriptedJob(folder, "return 1;", [0]).file)
    wait_until(
        lambda: "permission denied" in fleet.tunectl.status(job_id)["waiting_for"],
        "the status names the cause",
    )
    assert "permission denied for table trials" in server.output()
    assert "is away" not in server.output()
    assert scrape(server)['database_errors_total{cause="denied"}'] > 0

    fleet.postgres.query(admin_url, f"GRANT INSERT ON trials TO {user}")
    assert fleet.tunectl.watch(job_id)["waiting_for"] == ""


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_is_not_in_utf8_is_refused(fleet, encoding):
    fleet.database_url = fleet.postgres.new_database(f"ENCODING {encoding} TEMPLATE template0")
    server = fleet.launch_server()
    assert server.wait() == 2
    assert f"encoding is {encoding}, not UTF-8" in server.output()


@pytest.mark.parametrize(
    ("mode", "round_robin"), [("session", 0), ("transaction", 0), ("transaction", 1)]
)
def test_a_pooler_is_refused_unless_it_keeps_sessions(fleet, folder, mode, round_robin):
    program = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "pgbouncer is not installed; scripts/test installs it"
    folder.chmod(0o777)
    (folder / "pooler.ini").write_text(
        f"[databases]\n* = host={fleet.postgres.folder} user=tunefleet\n"
        f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 5432\nauth_type = any\n"
        f"pool_mode = {mode}\nserver_round_robin = {round_robin}\n"
        f"min_pool_size = {3 * round_robin}\n"
    )
    as_user = ["--user", "nobody"] if os.geteuid() == 0 else []
    pooler = Daemon([program, *as_user, folder / "pooler.ini"], {}, folder / "pooler.log")
    try:
        wait_until(lambda: "process up" in pooler.output(), "the pooler listens")
        fleet.database_url = fleet.database_url.replace(str(fleet.postgres.folder), str(folder))
        server = fleet.launch_server()
        if mode == "session":
            server.await_address()
            assert fleet.tunectl.json("jobs") == []
            assert server.stop() == 0
        else:
            assert server.wait() == 2
            assert "pooler in transaction mode" in server.output()
    finally:
        pooler.kill()
