"""Metrics, probes, logs and the SQL views."""

import datetime
import json
import re
import subprocess

import pytest

from harness.fleet import Fleet
from harness.jobs import ScriptedJob, winner
from harness.postgres import Postgres
from harness.processes import BIN_DIR, REPOSITORY, environment_in, paused, wait_until
from harness.prometheus import get, metrics_address, promtool, scrape
from harness.views import Reader, as_new_user

METRICS = ("--metrics-listen", "127.0.0.1:0")
MANUAL = (REPOSITORY / "docs/watching.md").read_text()

# x=2 is wrong, x=3 crashes, and x=4 is the fastest.
MIXED = "if (x == 2) *out = 8; if (x == 3) abort(); return x == 4 ? 2 : 8 + x;"


def family(series, name):
    """Those of a name that are not zero, by their first label's value."""
    labelled = ((re.match(rf'{name}\{{\w+="(.*?)"', key), value) for key, value in series.items())
    return {match[1]: value for match, value in labelled if match and value}


def test_metrics_count_what_happened_and_gain_no_series(fleet, folder):
    server, agent = fleet.start_server(*METRICS), fleet.start_agent(*METRICS)
    at_start = scrape(server).keys(), scrape(agent).keys()
    job = ScriptedJob(folder, MIXED, range(5), workloads={"n": [64]})
    kernel = fleet.tunectl.submit(job.file)["kernel_hash"]
    fleet.tunectl.submit(job.file)
    for n in (64, 64, 64, 100):  # Repeats are answered from a memo.
        fleet.tunectl.best(kernel, n=n)
    fleet.tunectl.run("best", "k1:" + "0" * 64, "--device", "made up", "--toolkit", "x", status=1)

    statuses = {"ok": 3, "wrong_result": 1, "crashed": 1}
    wait_until(lambda: family(scrape(server), "jobs_ended_total") == {"succeeded": 2}, "both count")
    served, worked = scrape(server), scrape(agent)
    assert family(served, "trials_total") == statuses
    assert served["trials_reused_total"] == 5
    assert served["queue_wait_seconds_count"] == 7  # With the final and the inputs' check.
    assert family(served, "best_changes_total") == {"first": 1}
    assert family(served, "lookups_total") == {"exact": 3, "nearest_workload": 1, "none": 1}
    assert served["lookup_seconds_count"] == 5
    assert family(served, "rpc_errors_total") == {"not_found": 1}
    assert served["database_transaction_seconds_sum"] > 0
    assert [served[name] for name in ("servers", "agents", "devices_with_work")] == [1, 1, 0]
    assert family(worked, "agent_trials_total") == statuses
    assert family(worked, "agent_timing_seconds_count") == {"trial": 5, "final": 1}
    assert worked["agent_compile_seconds_count"] == 1  # x is an argument.
    assert (served.keys(), worked.keys()) == at_start

    pages = [get(metrics_address(each), "/metrics")[1] for each in (server, agent)]
    for page in pages:
        promtool("check", "metrics", text=page)
    exposed = set(re.findall(r"^# TYPE (tunefleet_\w+)", "".join(pages), re.MULTILINE))
    tables = MANUAL[MANUAL.index("## Metrics") : MANUAL.index("## Alerts")]
    assert set(re.findall(r"`(tunefleet_\w+)", tables)) == exposed


def test_a_device_is_busy_during_its_turn_and_its_lease_expires_with_the_agent(fleet, folder):
    server = fleet.start_server(*METRICS, "--lease-seconds", 3)
    agent = fleet.start_agent(*METRICS)
    job = ScriptedJob(folder, "hold(); return 1;", [0])
    fleet.tunectl.detach(job.file)
    job.await_held()

    def busy_s():
        return sum(value for key, value in scrape(agent).items() if "busy_seconds" in key)

    first = busy_s()
    assert 0 < first < busy_s()
    agent.kill_tree()
    wait_until(lambda: scrape(server)["leases_expired_total"] >= 1, "the lease expires")
    served = scrape(server)
    assert [served[name] for name in ("agents", "devices", "leases_waiting")] == [0, 0, 1]
    assert served["queue_oldest_wait_seconds"] > 0
    assert family(served, "jobs") == {"running": 1}


def test_probes_and_scrapes_outlast_the_database_and_the_server(fleet):
    server, agent = fleet.start_server(*METRICS), fleet.start_agent(*METRICS)

    def probes(daemon):
        return [get(metrics_address(daemon), path)[0] for path in ("/healthz", "/readyz")]

    wait_until(lambda: probes(agent) == [200, 200], "the agent is ready")
    assert get(metrics_address(server), "/etc/passwd")[0] == 404
    with paused(fleet.postgres.daemon.tree()):
        assert scrape(server)["database_up"] == 0
        assert probes(server) == [200, 200]
    wait_until(lambda: scrape(server)["database_up"], "the database is back")
    assert server.stop() == 0
    wait_until(lambda: probes(agent) == [200, 503], "the agent is not ready")
    assert scrape(agent)["agent_connected"] == 0


def test_json_logs_say_what_each_line_is_about(fleet, folder):
    server = fleet.launch_server("--log-format", "json")
    server.address = fleet.tunectl.env["TUNEFLEET_SERVER"]
    wait_until(lambda: "listening on" in server.output(), "the server listens")
    agent = fleet.start_agent(env={"TUNEFLEET_LOG_FORMAT": "json", "TUNEFLEET_LOG_LEVEL": "debug"})
    (listed,) = fleet.tunectl.json("agents")
    job_id = fleet.tunectl.submit(ScriptedJob(folder, "return 1;", [0]).file)["id"]
    wait_until(lambda: "has ended" in server.output(), "the job's end is logged")
    assert (agent.stop(), server.stop()) == (0, 0)

    def line(daemon, words):
        lines = [json.loads(text) for text in daemon.output().splitlines()]
        for each in lines:
            assert datetime.datetime.strptime(each["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
            assert each["level"] in ("debug", "info", "warning", "error")
        return next(each for each in lines if words in each["message"])

    assert line(server, "has ended")["job"] == job_id
    connected = line(server, "is connected")
    assert (connected["program"], connected["agent"]) == ("server", listed["id"])
    assert connected["host"] == listed["host"]
    assert line(agent, "offering")["device"] in {each["device"] for each in listed["devices"]}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--log-format", "xml"], 'tunefleet-agent: --log-format: "xml" is neither'),
        (["--log-level", "loud"], 'tunefleet-agent: --log-level: "loud" is not one of'),
        (["--metrics-listen", "7472"], 'tunefleet-agent: --metrics-listen: "7472" is not'),
        (["--log-format", "json", "--allow", 'a"\nb'], r'"message":"--allow: \"a\"\nb\" is not'),
    ],
)
def test_bad_flags_are_named_in_the_logs_own_format(folder, flags, complaint):
    argv = [BIN_DIR / "tunefleet-agent", "--server", f"unix:{folder}/none.sock", *flags]
    ran = subprocess.run(
        argv, env=environment_in(folder), capture_output=True, text=True, check=False
    )
    assert ran.returncode == 2
    assert complaint in ran.stderr


def test_the_views_agree_with_tunectl(host, fleet, folder):
    job = ScriptedJob(
        folder, MIXED, range(5), metrics={"rate": "10 / time_ms"}, objective={"maximize": "rate"}
    )
    status = host.submit(job.file)
    assert winner(status) == {"x": 4}
    reader = Reader(fleet)

    def view(name, columns, order="1"):
        rows = reader.rows(f"SELECT {columns} FROM tunefleet_v1.{name} ORDER BY {order}")
        return [tuple(row.values()) for row in rows]

    assert view("jobs", "job_id, state, objective, imported") == [
        (status["id"], "succeeded", "rate", False)
    ]
    listed = [(each["config"], each["status"], each["time_ms"]) for each in host.trials(1)]
    assert view("trials", "config, status, time_ms", "ordinal") == listed
    times = [time_ms for _, _, time_ms in listed]
    so_far = [min(filter(None, times[:count])) for count in range(1, 6)]
    assert view("convergence", "ordinal, time_ms, best_time_ms, best_speedup") == [
        (index + 1, times[index], best, 8 / best) for index, best in enumerate(so_far)
    ]
    leaders = view("leaders", "is_winner, objective, ordinal", "1, 2")
    assert leaders[-2:] == [(False, 5, times.index(2) + 1), (True, 5, times.index(2) + 1)]
    counts = "planned_trials, measured_trials, reused_trials, failed_trials"
    assert view("searches", f"{counts}, config, speedup, objective") == [
        (5, 5, 0, 2, {"x": 4}, 4, 5)
    ]
    assert view("bests", "kernel_hash, config, time_ms, speedup, verified") == [
        (status["kernel_hash"], {"x": 4}, 2, 4, "baseline")
    ]
    host.run("revoke", job.file)
    assert view("bests", "revision") == []
    assert view("best_history", "revision, change, is_current, revoked_config") == [
        (1, "first", False, None),
        (2, "revoked", True, {"x": 4}),
    ]


def test_a_reader_sees_the_documented_views_and_nothing_else(fleet):
    fleet.start_server()
    reader = Reader(fleet)
    visible = reader.rows(
        "SELECT table_schema, table_name, array_agg(column_name::text) AS names"
        " FROM information_schema.columns"
        " WHERE table_schema NOT IN ('pg_catalog', 'information_schema') GROUP BY 1, 2"
    )
    assert {each["table_schema"] for each in visible} == {"tunefleet_v1"}
    section = MANUAL[MANUAL.index("## SQL views") :]
    documented = re.findall(r"^\| `(\w+)` \|.*?\| (.*) \|$", section, re.MULTILINE)
    assert {name: set(re.findall(r"`(\w+)`", columns)) for name, columns in documented} == {
        each["table_name"]: set(each["names"]) for each in visible
    }
    for example in re.findall(r"```sql\n(SELECT .*?);\n```", section, re.DOTALL):
        reader.run(example)
    for refused in (
        "SELECT FROM public.tokens",
        "UPDATE tunefleet_v1.jobs SET priority = 9",
        "DELETE FROM tunefleet_v1.misses",
        "CREATE TABLE tunefleet_v1.mine ()",
        "SELECT install_views_v1()",
    ):
        with pytest.raises(subprocess.CalledProcessError):
            reader.run(refused)


def test_a_server_that_may_make_no_schema_or_role_starts_and_gets_the_views_later(folder):
    # Roles belong to the whole cluster, so this needs one that no server has seen.
    (folder / "cluster").mkdir()
    folder.chmod(0o755)
    postgres = Postgres(folder / "cluster")
    fleet = Fleet(folder, postgres)
    try:
        admin_url = fleet.database_url
        user, user_url = as_new_user(fleet)
        postgres.query(admin_url, f"GRANT CREATE ON SCHEMA public TO {user}")
        fleet.database_url = user_url
        fleet.start_server()
        fleet.database_url = admin_url
        assert fleet.tunectl.json("jobs") == []

        def install_after(sql):
            postgres.query(admin_url, sql)
            return postgres.query(user_url, "SELECT install_views_v1()")

        assert install_after("SELECT") == "f"
        assert install_after(f"CREATE SCHEMA tunefleet_v1 AUTHORIZATION {user}") == "f"
        assert postgres.query(user_url, "SELECT count(*) FROM tunefleet_v1.jobs") == "0"
        assert install_after("CREATE ROLE tunefleet_reader") == "t"
        assert Reader(fleet).run("SELECT count(*) FROM tunefleet_v1.jobs") == "0"
    finally:
        fleet.close()
        postgres.stop()
