"""PostgreSQL is there, but does not serve."""

from concurrent.futures import ThreadPoolExecutor

from harness.processes import wait_until
from harness.reflection import ReflectingClient


def test_heartbeats_go_on_while_slow_calls_hold_every_connection_that_they_may(fleet):
    server = fleet.start_server()

    def ask(sql):
        return fleet.postgres.query(fleet.database_url, sql)

    with ReflectingClient(server.address) as client, ThreadPoolExecutor(24) as threads:
        client.call("LookupService/ListMisses", {})
        with fleet.postgres.locked(fleet.database_url, "misses"):
            for _ in range(24):
                threads.submit(client.call, "LookupService/ListMisses", {})
            blocked = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'misses'::regclass"
            wait_until(lambda: int(ask(blocked)) >= 12, "the calls are stuck")
            later = ask("SELECT max(expire_time) + interval '1 s' FROM servers")
            renewed = f"SELECT 1 FROM servers WHERE expire_time > '{later}'"
            wait_until(lambda: ask(renewed), "the server renews its row")
