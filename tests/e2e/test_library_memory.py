"""A repeated lookup is answered from memory, but only while the server would say the same."""

import contextlib
import os
import stat
import time

import grpc
import psutil
import pytest

import tunefleet
from harness.certificates import Authority
from harness.jobs import ScriptedJob
from harness.processes import wait_until
from harness.prometheus import scrape
from harness.reflection import ReflectingClient

METRICS = ("--metrics-listen", "127.0.0.1:0")
TUNED = (1, "server")


def ask(n=64, **query):
    best = tunefleet.get_best_config("scripted", {"n": n}, {"x": 0}, deadline_ms=60_000, **query)
    return best.config["x"], best.source


def tune(fleet):
    job = ScriptedJob(fleet.folder / "job", "return x;", [1, 2], workloads={"n": [64]})
    return fleet.tunectl.submit(job.file)


def calls_for(server, work, match="exact"):
    """How many of the lookups in `work` reach the server."""
    series = f'lookups_total{{match="{match}"}}'
    before = scrape(server)[series]
    work()
    return scrape(server)[series] - before


def await_memory(server):
    def repeat():
        assert [ask() for _ in range(5)] == 5 * [TUNED]

    wait_until(lambda: calls_for(server, repeat) == 0, "repeats are answered from memory")


def sockets():
    found = set()
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if stat.S_ISSOCK((facts := os.fstat(descriptor)).st_mode):
                found.add((descriptor, facts.st_ino))
    return found


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_memory_follows_the_server_the_query_and_the_process(fleet, use, folder):
    server = fleet.start_server(*METRICS)
    fleet.start_agent()
    tune(fleet)
    use(fleet.tunectl)
    before = sockets()
    assert ask() == TUNED
    assert sockets() <= before
    await_memory(server)
    assert ask(device="another card", toolkit="another") == (0, "default")
    assert calls_for(server, lambda: [ask(65) for _ in range(4)], "nearest_workload") == 4

    # A child that learns of a change must not keep it from its parent.
    await_memory(server)
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.read(reading, 1)
            os._exit(ask() != (0, "default"))
        finally:
            os._exit(1)
    try:
        fleet.tunectl.run("revoke", "scripted", "--workload=n=64")
    finally:
        os.write(writing, b"!")
    assert os.waitpid(child, 0)[1] == 0
    assert ask() == (0, "default")
    fleet.tunectl.run("revoke", "scripted", "--workload=n=64", "--undo")
    tune(fleet)

    # The program closes the library's descriptor, and uses the number for a silent one of its own.
    await_memory(server)
    ((taken, _),) = sockets() - before
    os.dup2(reading, taken)
    assert calls_for(server, ask) == 1
    assert os.path.sameopenfile(taken, reading)
    for descriptor in (taken, reading, writing):
        os.close(descriptor)

    server.kill()
    assert ask() == (1, "cache")
    server.start_again()
    await_memory(server)
    assert server.stop() == 0
    assert ask() == (1, "cache")
    server.start_again()


def test_memory_is_for_one_valid_token(fleet, use, folder, monkeypatch):
    authority = Authority(folder / "ca")
    tls = authority.issue("server", "IP:127.0.0.1").flags()
    flags = [*METRICS, *tls, "--admin-token-file", folder / "admin.token"]
    server = fleet.start_server(*flags, listen="127.0.0.1:0")
    admin = {"TUNEFLEET_TOKEN": (folder / "admin.token").read_text().strip()}
    fleet.tunectl.env |= admin | {"TUNEFLEET_TLS_CA": str(authority.cert)}
    fleet.start_agent(env=admin | {"TUNEFLEET_TLS_CA": str(authority.cert)})
    tune(fleet)
    token = fleet.tunectl.run("token", "create", "reader", "--role", "lookup").stdout.strip()
    use(fleet.tunectl.having(token=token))
    await_memory(server)
    with monkeypatch.context() as stranger:
        stranger.setenv("TUNEFLEET_TOKEN", "tf_" + 64 * "0")
        assert ask() == (1, "cache")


def test_the_server_holds_many_waits_without_threads_and_ends_them_with_their_token(fleet, folder):
    server = fleet.start_server("--admin-token-file", folder / "admin.token")
    admin = fleet.tunectl.env["TUNEFLEET_TOKEN"] = (folder / "admin.token").read_text().strip()
    fleet.start_agent(env={"TUNEFLEET_TOKEN": admin})
    (result,) = tune(fleet)["results"]
    target = {key: result[key] for key in ("device", "toolkit")}
    token = fleet.tunectl.run("token", "create", "reader", "--role", "lookup").stdout.strip()
    with ReflectingClient(server.address, token) as client:
        lookup = {"job_name": "scripted", "target": target, "workload": {"n": {"int_value": 64}}}
        generation = int(client.call("LookupService/GetBestConfig", lookup)["generation"])
        assert client.call("LookupService/AwaitChange", {"generation": generation - 1}) == {}
        request = client.message_type("tunefleet.v1.AwaitChangeRequest")(generation=generation)
        path = "/tunefleet.v1.LookupService/AwaitChange"
        started = time.monotonic()
        threads = psutil.Process(server.pid).num_threads()
        waits = [client.stream(path, iter([request.SerializeToString()])) for _ in range(200)]
        for wait in waits:
            wait.initial_metadata()
        assert psutil.Process(server.pid).num_threads() < threads + 100
        fleet.tunectl.run("token", "revoke", "reader")
        # On a slow machine, the wait may have run out before that.
        try:
            list(waits[-1])
            assert time.monotonic() - started > 15
        except grpc.RpcError:
            assert "was revoked" in waits[-1].details()
