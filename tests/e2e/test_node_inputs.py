"""Results depend on the node's headers and libraries, and a node's lack is not a config's fault."""

import json
import subprocess
from pathlib import Path

import pytest

from harness.jobs import ScriptedJob, counts, statuses, winner
from harness.processes import CASES, REPOSITORY, wait_until

FIRST_CHECK = Path(__file__).parent / "released/first_check"


def job_after(folder, head, body, x, **keys):
    """A ScriptedJob whose parameter is a macro, with `head` before its source."""
    job = ScriptedJob(folder / "job", body, x, **keys)
    source = job.folder / "scripted.c"
    source.write_text(head + "\n" + source.read_text().replace(", int x)", ")"))
    job.change(parameters={"x": list(x)}, arguments=job.keys["arguments"][:1])
    return job


def put(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text + "\n")


def build_library(path, source):
    path.parent.mkdir(exist_ok=True)
    command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)


def finals_held(fleet):
    return int(fleet.postgres.query(fleet.database_url, "SELECT count(*) FROM finals"))


def test_a_rebuilt_library_is_measured_again_and_an_unchanged_one_is_not(host, fleet, folder):
    library = folder / "lib/libanswer.so"
    build_library(library, "int answer(int x) { return 7; }")
    body = "*out = answer(x); return 3 - x;"
    job = job_after(folder, "int answer(int);", body, range(3), baseline={"x": 0})
    job.change(kernel={"libraries": ["answer"], "options": [f"-L{library.parent}"]})
    assert winner(host.submit(job.file)) == {"x": 2}
    build_library(library, "int answer(int x) { return 7; }")
    assert (counts(host.submit(job.file)), finals_held(fleet)) == ((0, 3), 1)

    build_library(library, "int answer(int x) { return x == 2 ? 8 : 7; }")
    status = host.submit(job.file)
    assert (counts(status), winner(status)) == ((3, 0), {"x": 1})
    assert host.best(job.file)["config"] == {"x": 1}
    assert counts(host.submit(job.file)) == (0, 3)


def test_headers_of_some_configs_and_of_the_reference_count(fleet, folder):
    put(folder / "include/tuned.h", "#define TIME 1")
    put(folder / "include/right.h", "#define RIGHT 7")
    fleet.start_server()
    fleet.start_agent(env={"CPATH": str(folder / "include")})
    head = "#if x == 2\n#include <tuned.h>\n#else\n#define TIME 3 - x\n#endif"
    job = job_after(folder, head, "return TIME;", range(3), baseline={"x": 0})
    put(job.folder / "right.c", "#include <right.h>\nvoid right(int* out) { *out = RIGHT; }")
    job.change(verify={"reference": {"file": "right.c", "entry": "right"}})
    submit = fleet.tunectl.submit
    assert winner(submit(job.file)) == {"x": 2}

    put(folder / "include/tuned.h", "#define TIME 9")
    status = submit(job.file)
    assert (counts(status), winner(status)) == ((1, 2), {"x": 1})
    put(folder / "include/tuned.h", "#define TIME 0.5")
    assert winner(submit(job.file, "--remeasure")) == {"x": 2}
    put(folder / "include/right.h", "#define RIGHT 8")
    assert "wrong_result" in submit(job.file, status=1)["message"]


def test_a_final_is_not_reused_after_a_header_that_only_it_read_has_changed(fleet, folder):
    put(folder / "include/out.h", "#define OUT 7")
    fleet.start_server()
    fleet.start_agent(env={"CPATH": str(folder / "include")})
    head = "#if x == 2\n#include <out.h>\n#else\n#define OUT 7\n#endif"
    job = job_after(folder, head, "*out = OUT; return 3 - x;", range(3), baseline={"x": 0})
    submit = fleet.tunectl.submit
    submit(job.file)
    job.change(search={"max_trials": 1})  # The stored best is in the final, but has no trial.
    assert winner(submit(job.file)) == {"x": 2}
    put(folder / "include/out.h", "#define OUT 8")
    status = submit(job.file)
    assert (counts(status), winner(status)) == ((0, 1), {"x": 0})


def test_an_opencl_header_of_the_nodes_counts(service, folder):
    put(folder / "include/factor.h", "#define FACTOR 2")
    source = '#include "factor.h"\n__kernel void k(__global int* y) { y[0] = x ? FACTOR : 2; }'
    put(folder / "job/k.cl", source)
    job = {
        "kernel": {"file": "k.cl", "entry": "k", "options": [f"-I{folder}/include"]},
        "parameters": {"x": [0, 1]},
        "baseline": {"x": 0},
        "launch": {"block": [1], "threads": [1]},
        "arguments": [{"name": "y", "type": "int32", "size": 1, "access": "write"}],
        "measure": {"samples": 3},
    }
    put(folder / "job/job.json", json.dumps(job))
    assert statuses(service.trials(service.submit(folder / "job/job.json")["id"]))[1] == "ok"
    assert counts(service.submit(folder / "job/job.json")) == (0, 2)
    put(folder / "include/factor.h", "#define FACTOR 3")
    trials = service.trials(service.submit(folder / "job/job.json")["id"])
    assert statuses(trials) == {0: "ok", 1: "wrong_result"}


def test_nodes_share_trials_if_they_have_the_same_files_and_keep_their_own_if_not(fleet, folder):
    for node, text in {"a": "1", "b": "1", "c": "1.0"}.items():
        put(folder / node / "unit.h", f"#define UNIT {text}")
    job = job_after(folder, "#include <unit.h>", "return UNIT + x;", range(3))
    fleet.start_server()
    for node, expected in (("a", (3, 0)), ("b", (0, 3)), ("c", (3, 0))):
        agent = fleet.start_agent(env={"CPATH": str(folder / node)})
        assert counts(fleet.tunectl.submit(job.file)) == expected
        agent.stop()
    fleet.start_agent()  # It is asked first, and has no such header.
    fleet.start_agent(env={"CPATH": str(folder / "b")})
    assert counts(fleet.tunectl.submit(job.file)) == (0, 3)


@pytest.mark.parametrize("includers", ["1", "x % 4 == 3"])
def test_work_goes_past_the_nodes_that_lack_a_header(fleet, folder, includers):
    put(folder / "include/rare.h", "")
    fleet.start_server()
    for env in ({}, {}, {"CPATH": str(folder / "include")}):
        fleet.start_agent(env=env)
    head = f"#if {includers}\n#include <rare.h>\n#endif"
    status = fleet.tunectl.submit(job_after(folder, head, "return 20 - x;", range(12)).file)
    assert winner(status) == {"x": 11}
    assert statuses(fleet.tunectl.trials(status["id"])) == dict.fromkeys(range(12), "ok")


def test_what_all_nodes_lacked_is_tried_again_once_one_has_it(fleet, folder):
    fleet.start_server()
    for node in "ab":
        fleet.start_agent(env={"CPATH": str(folder / node)})
    job = job_after(folder, "#if x == 2\n#include <rare.h>\n#endif", "return 3 - x;", range(3))
    assert winner(fleet.tunectl.submit(job.file)) == {"x": 1}
    assert counts(fleet.tunectl.submit(job.file)) == (0, 3)
    put(folder / "b/rare.h", "")
    status = fleet.tunectl.submit(job.file)
    assert (counts(status), winner(status)) == ((1, 2), {"x": 2})


def test_a_small_nodes_memory_limit_is_not_held_against_a_config(fleet, folder):
    body = """
  if (x == 1 && !exists(FOLDER "fitted")) {
    char* volatile all = malloc(300 << 20);
    memset(all, 1, 300 << 20);
    usleep(1500000);
    note(FOLDER "fitted", all[1000]);
    free(all);
  }
  return 2 - x;"""
    job = ScriptedJob(folder, body, range(2))
    fleet.start_server()
    fleet.start_agent("--worker-memory-mb", 200)
    assert statuses(fleet.tunectl.trials(fleet.tunectl.submit(job.file)["id"]))[1] == "crashed"
    assert counts(fleet.tunectl.submit(job.file)) == (0, 2)
    fleet.start_agent()
    status = fleet.tunectl.submit(job.file)
    assert (counts(status), winner(status)) == ((1, 1), {"x": 1})


def test_a_baseline_that_builds_nowhere_fails_the_job_and_is_not_kept(fleet, folder):
    fleet.start_server()
    for _ in range(2):
        fleet.start_agent()
    job = job_after(folder, "", "return mistyped;", range(50), baseline={"x": 0})
    for _ in range(2):
        status = fleet.tunectl.submit(job.file, status=1)
        assert counts(status) == (1, 0)
        assert "'mistyped' undeclared" in status["message"]


def test_a_typo_ends_the_job_after_a_few_trials(service):
    status = service.submit(CASES / "typo/job.yaml", status=1)
    assert counts(status) == (8, 0)
    assert "undeclared identifier 'xx'" in status["message"]


@pytest.mark.parametrize(
    ("failure", "baseline"), [("#error x is too small", 12), ("only some configs see this", 14)]
)
def test_the_first_configs_may_rightly_fail_to_compile(host, folder, failure, baseline):
    job = job_after(folder, f"#if x < 12\n{failure}\n#endif", "return x;", range(15))
    status = host.submit(job.file)
    assert (counts(status), winner(status)) == ((15, 0), {"x": 12})
    first_to_run = next(each for each in host.trials(status["id"]) if each["status"] == "ok")
    assert first_to_run["config"] == {"x": baseline}


def test_results_of_the_first_check_stay_served_but_are_not_reused(fleet):
    def query(sql):
        return fleet.postgres.query(fleet.database_url, sql)

    for migration in sorted((REPOSITORY / "migrations").glob("000[1-5]_*.sql")):
        query(migration.read_text())
    query(
        "CREATE TABLE schema_migrations (version integer PRIMARY KEY,"
        " name text NOT NULL DEFAULT '', apply_time timestamptz NOT NULL DEFAULT now())"
    )
    load = ["psql", "-qX", "-v", "ON_ERROR_STOP=1", "-f", FIRST_CHECK / "rows.sql"]
    subprocess.run([*load, fleet.database_url], check=True, stdout=subprocess.DEVNULL)

    def be_that_node(request):
        for device in request.hello.devices:
            device.target.device = "AMD EPYC (2 cores)"
        for device in request.hello.devices[:1]:
            device.target.toolkit = "gcc 12.2.0"
            device.driver = "glibc 2.36"
        return [request]

    fleet.start_server()
    fleet.start_agent(server=fleet.start_tap(be_that_node).address)
    target = ["--device", "AMD EPYC (2 cores)", "--toolkit", "gcc 12.2.0"]
    best = fleet.tunectl.best("pick", *target)
    assert (best["config"], best["match"]) == ({"x": 1}, "exact")
    status = fleet.tunectl.submit(FIRST_CHECK / "job.yaml")
    assert (counts(status), winner(status), finals_held(fleet)) == ((4, 0), {"x": 1}, 2)
    assert query("SELECT count(DISTINCT (problem_id, driver)) FROM trials") == "1"
    assert counts(fleet.tunectl.submit(FIRST_CHECK / "job.yaml")) == (0, 4)


def test_an_agent_with_the_first_check_is_refused(fleet):
    def as_first_release(request):
        if request.HasField("hello"):
            request.hello.check_version = 0
        return [request]

    server = fleet.start_server()
    fleet.launch_agent(server=fleet.start_tap(as_first_release).address)
    wait_until(lambda: "upgrade it" in server.output(), "the server says why")
    assert fleet.tunectl.json("agents") == []
