"""Servers and agents as separate processes, on a PostgreSQL that is not theirs."""

import contextlib
import http.client
import re

import pytest

from harness.jobs import ScriptedJob, counts, statuses, winner
from harness.processes import wait_until
from harness.reflection import ReflectingClient

ANY_PORT = "127.0.0.1:0"


def test_two_agents_share_a_job_and_its_winner_outlives_a_restart(fleet, folder):
    server = fleet.start_server()
    taps = [fleet.start_tap(), fleet.start_tap()]
    for tap in taps:
        fleet.start_agent("--compile-jobs", 1, server=tap.address)
    job = ScriptedJob(folder, "usleep(2000); return 1 + abs(x - 27);", range(40))
    status = fleet.tunectl.submit(job.file)
    assert (winner(status), counts(status)) == ({"x": 27}, (40, 0))
    shares = [[grant.x for grant in tap.reported_trials()] for tap in taps]
    assert all(shares)
    assert sorted(shares[0] + shares[1]) == list(range(40))
    before = fleet.tunectl.best(job.file), fleet.tunectl.trials(status["id"])

    for daemon in (*fleet.agents, server):
        assert daemon.stop() == 0
    fleet.postgres.stop()
    fleet.postgres.start()
    server.start_again()
    assert (fleet.tunectl.best(job.file), fleet.tunectl.trials(status["id"])) == before

    (result,) = status["results"]
    request = {
        "kernel_hash": status["kernel_hash"],
        "target": {"device": result["device"], "toolkit": result["toolkit"]},
    }
    with ReflectingClient(server.address) as client:
        answer = client.call("LookupService/GetBestConfig", request)
    assert (answer["match"], answer["config"]) == ("MATCH_EXACT", {"x": {"int_value": "27"}})

    fleet.start_agent()
    assert counts(fleet.tunectl.submit(job.file)) == (0, 40)


def test_two_servers_on_tcp_serve_one_queue(fleet, folder):
    fleet.launch_server(listen=ANY_PORT)
    second = fleet.launch_server(listen=ANY_PORT)  # Both find the database empty.
    fleet.tunectl.env["TUNEFLEET_SERVER"] = fleet.servers[0].await_address()
    fleet.start_agent(server=second.await_address())
    job = ScriptedJob(folder, "return 1 + abs(x - 3);", range(6))
    status = fleet.tunectl.submit(job.file)
    assert statuses(fleet.tunectl.trials(status["id"])) == dict.fromkeys(range(6), "ok")
    assert fleet.tunectl.best(job.file)["config"] == {"x": 3}
    assert fleet.tunectl.best(job.file, "--server", second.address)["config"] == {"x": 3}


def test_a_queued_job_says_what_it_waits_for(fleet, folder):
    fleet.start_server()
    job = ScriptedJob(folder, "return 1 + x;", range(3), targets=["gcc*"])
    job_id = fleet.tunectl.detach(job.file, "--queue")
    status = fleet.tunectl.status(job_id)
    assert status["state"] == "queued"
    assert "gcc*" in status["waiting_for"]
    fleet.start_agent()
    assert winner(fleet.tunectl.watch(job_id)) == {"x": 0}


def test_a_higher_priority_runs_first(fleet, folder):
    def one_slot(request):
        for device in request.hello.devices:
            device.slots = 1
        return [request]

    fleet.start_server()
    tap = fleet.start_tap(one_slot)
    fleet.start_agent(server=tap.address)
    blocker = ScriptedJob(folder, "hold(); return 1;", [0])
    fleet.tunectl.detach(blocker.file)
    blocker.await_held()

    ids = []
    for priority in (0, 5):
        job = ScriptedJob(folder / str(priority), "return 1;", [0])
        ids.append(fleet.tunectl.detach(job.file, "--priority", priority))
        wait_until(
            lambda: "ahead" in (fleet.tunectl.status(ids[-1])["waiting_for"] or ""), "it queues"
        )
    blocker.open_gate()
    wait_until(lambda: len(tap.grants) > 1, "the agent has more work")
    assert list(tap.grants.values())[1].lease.job_id == ids[1]


@pytest.mark.timeout(0)  # Its length is the caller's choice, and each of its waits has a limit.
def test_a_reference_runs_no_more_often_in_a_queue_than_alone(fleet, folder, pytestconfig):
    job = ScriptedJob(folder, "return 1 + x;", range(4), measure={"samples": 3})
    runs = f'FILE* f = fopen("{folder}/runs", "a"); fputs("1 ", f); fclose(f);'
    source = f"#include <stdio.h>\nvoid right(int* out, int x) {{ {runs} *out = 7; }}"
    job.change(verify={"reference": {"language": "c", "entry": "right", "source": source}})

    def runs_for_each(sizes):
        ids = []
        for n in sizes:
            job.change(workloads={"n": [n]})
            ids.append(fleet.tunectl.detach(job.file, "--queue"))
        before = len(job.notes("runs"))
        agent = fleet.start_agent()
        for job_id in ids:
            assert winner(fleet.tunectl.watch(job_id)) == {"x": 0}
        agent.stop()
        return (len(job.notes("runs")) - before) / len(ids)

    fleet.start_server()
    alone = runs_for_each([100])
    queued = runs_for_each(range(101, 101 + pytestconfig.getoption("--queued-jobs")))
    print(f"the reference runs {alone} times for a job alone, and {queued} times in a queue")
    assert 1 <= queued <= 1.25 * alone


def test_health_and_reflection(fleet):
    with ReflectingClient(fleet.start_server(listen=ANY_PORT).address) as client:
        assert client.is_healthy()
        services = {f"tunefleet.v1.{name}Service" for name in ("Tuning", "Lookup", "Agent")}
        assert services <= client.services()


def test_metrics_follow_the_queue_and_the_database(fleet, folder):
    server = fleet.start_server("--metrics-listen", ANY_PORT)
    address = re.search(r"metrics are at http://(\S+)/", server.output())[1]

    def gauge(name):
        with contextlib.closing(http.client.HTTPConnection(address)) as connection:
            connection.request("GET", "/metrics")
            page = connection.getresponse().read().decode()
        return float(re.search(rf"^tunefleet_{name} (\S+)$", page, re.MULTILINE)[1])

    fleet.start_agent()
    job = ScriptedJob(folder, "hold(); return 1;", [0])
    job_id = fleet.tunectl.detach(job.file)
    job.await_held()
    assert [gauge(name) for name in ("leases_granted", "leases_waiting", "bests")] == [1, 0, 0]
    job.open_gate()
    fleet.tunectl.watch(job_id)
    assert [gauge(name) for name in ("leases_granted", "bests", "database_up")] == [0, 1, 1]
    fleet.postgres.stop()
    assert [gauge(name) for name in ("bests", "database_up")] == [1, 0]


def test_a_port_in_use_is_refused(fleet):
    address = fleet.start_server(listen=ANY_PORT).address
    second = fleet.launch_server(listen=address)
    assert second.wait() > 0
    assert address in second.output()


def test_a_newer_schema_is_refused(fleet):
    server = fleet.start_server()
    server.stop()
    fleet.postgres.query(
        fleet.database_url, "INSERT INTO schema_migrations (version) VALUES (9999)"
    )
    server.start()
    assert server.wait() > 0
    assert "newer" in server.output()
    assert "9999" in server.output()
