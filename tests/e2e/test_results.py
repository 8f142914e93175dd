"""tunectl import and export of trials, and the calls behind them."""

import csv
import gzip
import io
import json
import warnings
from pathlib import Path

import grpc
import pytest
from google.protobuf import json_format

from harness.jobs import ScriptedJob, counts, statuses, winner
from harness.reflection import ReflectingClient, open_channel

# No model can guess where the fast config is: only an import tells.
NEEDLE = "return x == 137 ? 1 : 2 + x * 7919 % 101 / 10.0f;"
TROUBLED = """
#if flavour
  if (x == 1) no_such_function(;
#endif
  if (x == 2) raise(SIGSEGV);
  if (x == 3) *out = 8;
  if (x == 4) return -1;
  return 10 - x + noise();
"""
# What an export leaves out.
LOCAL = {"output", "reused", "host", "device_uuid", "driver", "dropped_samples"}


def needle_time(x: int) -> float:
    return 0.001 if x == 137 else 2 + x * 7919 % 101 / 10


def write_cache(path: Path, count: int, kernel: str = "scripted", closed: bool = True) -> Path:
    """As Kernel Tuner leaves it. Every fiftieth config has failed."""
    header = {
        "device_name": "Card 9",
        "kernel_name": kernel,
        "problem_size": 4096,
        "tune_params_keys": ["x"],
        "tune_params": {"x": list(range(200))},
    }
    text = json.dumps(header)[:-1] + ', "cache": {'
    for x in range(count):
        timed = {"time": needle_time(x), "times": [needle_time(x)] * 2}
        record = {"x": x} | (timed if x % 50 != 49 else {"time": "RuntimeFailedConfig"})
        text += f'\n"{x}": {json.dumps(record)},'
    path.write_text(text[:-1] + "}\n}" if closed else text + '\n"cut": {"x": ')
    return path


def write_t4(path: Path) -> Path:
    results = [
        {
            "configuration": {"x": x},
            "times": {"runtimes": [needle_time(x)]},
            "invalidity": "correct",
            "correctness": 1,
        }
        for x in range(200)
    ]
    path.write_text(json.dumps({"results": results}))
    return path


def import_one(tunectl, *arguments):
    (job,) = tunectl.json("import", *arguments)
    return job


def kept(tunectl, job_id):
    trials = tunectl.json("trials", job_id, "--samples")
    return [{key: trial[key] for key in trial.keys() - LOCAL} for trial in trials]


@pytest.fixture
def server(fleet):
    fleet.start_server()
    return fleet.tunectl


def test_importing_again_adds_only_what_is_new(server, folder):
    early = write_cache(folder / "run é.json", 120, closed=False)
    done = server.run("import", early)
    assert "interrupted; importing its 120 whole records" in done.stderr
    assert "120 trials, 2 failed" in done.stdout
    (first,) = server.json("jobs")
    assert (first["name"], first["state"], first["imported"]) == ("scripted", "succeeded", True)
    assert first["results"] == []
    trials = server.json("trials", first["id"], "--samples")
    assert statuses(trials) == {x: "launch_error" if x % 50 == 49 else "ok" for x in range(120)}
    assert trials[0]["samples_ms"] == [2, 2]
    assert (trials[0]["device"], trials[0]["workload"]) == ("Card 9", {"problem_size_x": 4096})

    (folder / "copy.gz").write_bytes(gzip.compress(early.read_bytes()))
    again = import_one(server, "copy.gz")
    assert (again["id"], again["added"], again["created"]) == (first["id"], 0, False)

    grown = import_one(server, write_cache(folder / "grown.json", 200))
    assert (grown["added"], counts(grown)) == (80, (80, 120))
    assert grown["searches"][0]["leader"]["config"] == {"x": 137}
    assert import_one(server, write_cache(folder / "part.json", 150))["id"] == grown["id"]

    t4 = import_one(server, write_t4(folder / "one.json"))
    assert (t4["name"], t4["added"]) == ("one", 200)
    assert import_one(server, write_t4(folder / "two.json"))["id"] == t4["id"]
    renamed = import_one(server, "two.json", "--name", "better")
    assert (renamed["name"], renamed["added"], renamed["created"]) == ("better", 0, True)
    assert len(server.json("jobs")) == 4


def test_an_import_for_a_job_with_other_parameters_is_questioned(server, folder):
    job = folder / "other.yaml"
    job.write_text(
        'kernel: {source: "void k(void) {}", language: c, entry: k}\nparameters: {other: [1, 2]}\n'
    )
    remarks = server.run("import", write_t4(folder / "results.json"), "--job", job).stderr
    assert "the job has none of its" in remarks


def test_imports_at_the_same_time_make_one_job(server, folder):
    path = write_cache(folder / "cache.json", 200)
    processes = [server.spawn("import", path, "--json") for _ in range(4)]
    jobs = [json.loads(process.communicate()[0])[0] for process in processes]
    assert sorted(job["added"] for job in jobs) == [0, 0, 0, 200]
    assert len(server.json("jobs")) == 1


def test_a_bad_import_stores_nothing(server, fleet, folder):
    good = write_cache(folder / "good.json", 10)
    (folder / "cut.json").write_text(write_t4(folder / "cut.json").read_text()[:-40])
    assert "cut.json: is a T4 file that" in server.run("import", good, "cut.json", status=2).stderr

    (folder / "quoted.json").write_text(good.read_text().replace('"time": 2.0', '"time": "2.0"'))
    assert 'x=0 is the text "2.0"' in server.run("import", "quoted.json", status=2).stderr

    header = {"parameters": [{"name": "x"}], "trial_count": 2}
    one = {
        "device": "d",
        "toolkit": "t",
        "config": {"x": {"int_value": 1}},
        "measurement": {"status": "TRIAL_STATUS_OK", "time_ms": 1},
    }
    other = one | {"config": {"x": {"int_value": 2}}}
    endings = {
        "ended after 1 of 2": [],
        "more trials than": [other, other],
        "trial 2: its config, ": [one],
        'no value for "x"': [one | {"config": {}}],
        "must be positive": [other | {"measurement": {"status": "TRIAL_STATUS_OK"}}],
        "no status": [other | {"measurement": {}}],
        "its device": [other | {"device": ""}],
    }
    address = fleet.servers[0].address
    with ReflectingClient(address) as client, open_channel(address) as channel:
        request = client.message_type("tunefleet.v1.ImportTrialsRequest")
        call = channel.stream_unary("/tunefleet.v1.TuningService/ImportTrials")
        for cause, ending in endings.items():
            pieces = [{"header": header, "trials": [one]}, {"trials": ending}]
            with pytest.raises(grpc.RpcError) as refusal:
                call(json_format.ParseDict(p, request()).SerializeToString() for p in pieces)
            assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
            assert cause in refusal.value.details()
    assert server.json("jobs") == []
    assert fleet.postgres.query(fleet.database_url, "SELECT count(*) FROM trials").strip() == "0"


@pytest.mark.parametrize("tie", ["entry point", "parameter names", "kernel hash"])
def test_imports_guide_a_search_but_make_no_best(host, folder, tie):
    search = {"strategy": "auto", "max_trials": 5}
    job = ScriptedJob(folder, NEEDLE, range(200), name="mine", search=search)
    job.change(measure={"samples": 3})
    (device,) = (d for d in host.json("agents")[0]["devices"] if d["toolkit"].startswith("gcc"))
    host.run("import", write_cache(folder / "unrelated.json", 200, kernel="another"))
    if tie == "entry point":
        host.run("import", write_cache(folder / "cache.json", 200), "--device", "Card 8")
    elif tie == "parameter names":
        host.run("import", write_t4(folder / "results.json"))
    else:
        here = ("--device", device["device"], "--toolkit", device["toolkit"])
        host.run("import", write_t4(folder / "results.json"), "--job", job.file, "--name=z", *here)
    host.run("best", job.file, status=1)

    tuned = host.submit(job.file, "--target", device["toolkit"])
    assert (winner(tuned), counts(tuned)) == ({"x": 137}, (5, 0))
    (source,) = tuned["searches"][0]["warm_start"]
    assert source.startswith("200 imported trials on ")
    assert "Card 9" not in source
    assert host.best(job.file)["time_ms"] == 1  # Not the file's.


@pytest.fixture
def troubled(host, folder):
    """A job of two workloads, with values of every type and trials of five statuses."""
    job = ScriptedJob(
        folder,
        TROUBLED,
        range(6),
        parameters={
            "flavour": [False, True],
            "scale": {"values": [1e-7], "as": "none"},
            "label": {"values": ["=1+1"], "as": "none"},
        },
        constraints=["not flavour or x == 1"],
        workloads={"n": [8, 16]},
        metrics={"rate": "n / time_ms"},
    )
    job.change(measure={"samples": 3})
    return host.submit(job.file, "--target", "gcc*")["id"]


def test_an_import_of_an_export_loses_nothing(host, folder, troubled):
    trials = kept(host, troubled)
    failures = {"compile_error", "crashed", "wrong_result", "bad_timing"}
    assert {trial["status"] for trial in trials} == {"ok", *failures}

    host.run("export", troubled, "--output", "all.json.gz")
    assert len(json.loads(gzip.decompress((folder / "all.json.gz").read_bytes()))["results"]) == 14
    copy = import_one(host, "all.json.gz")
    assert kept(host, copy["id"]) == trials
    assert copy["kernel_hash"] == host.status(troubled)["kernel_hash"]
    assert "holds 2 targets" in host.run("simulate", "all.json.gz", status=2).stderr
    assert "make one" in host.run("import", "all.json.gz", "--workload=n=1", status=2).stderr

    refusal = host.run("export", troubled, "--format", "kernel-tuner", status=2).stderr
    assert refusal.split()[-4:] == ["--workload", "n=8", "--workload", "n=16"]
    host.run("export", troubled, "--format=kernel-tuner", "--workload=n=16", "--output=cache.json")
    assert import_one(host, "cache.json")["added"] == 0  # They came with the T4 file.
    moved = import_one(host, "cache.json", "--device", "other")
    assert kept(host, moved["id"]) == [t | {"device": "other"} for t in trials[7:]]

    host.run("export", troubled, "--format=t4", "--workload=n=8", "--output=one.json")
    assert host.json("simulate", "one.json", "--prior", "one.json")["score"]["10"] == 1

    rows = list(
        csv.DictReader(
            io.StringIO(host.run("export", troubled, "--format=csv").stdout.lstrip("\ufeff"))
        )
    )
    assert [(row["n"], row["status"]) for row in rows] == [
        (str(trial["workload"]["n"]), trial["status"]) for trial in trials
    ]
    assert (rows[0]["label"], float(rows[0]["time_ms"])) == ("'=1+1", trials[0]["time_ms"])

    host.run("export", troubled, "--format=csv", "--workload=n=9", status=1)
    host.run("export", 999, "--format=t4", status=1)
    assert "give its ID" in host.run("export", "--format=t4", status=2).stderr


def test_kernel_tuner_replays_a_cache_and_its_schema_passes_t4(host, folder, troubled):
    kernel_tuner = pytest.importorskip("kernel_tuner", reason="Kernel Tuner is not installed")
    file_utils = pytest.importorskip("kernel_tuner.file_utils")
    jsonschema = pytest.importorskip("jsonschema")
    jsonschema.validate(host.json("export", troubled), file_utils.output_file_schema("results")[1])

    path = folder / "cache.json"
    host.run("export", troubled, "--format=kernel-tuner", "--workload=n=16", "--output", path)
    cache = json.loads(path.read_text())
    with warnings.catch_warnings(action="ignore"):  # Of a kernel without a block size.
        results, environment = kernel_tuner.tune_kernel(
            "scripted", "", 16, [], cache["tune_params"], restrictions=["not flavour or x == 1"],
            lang="C", cache=str(path), simulation_mode=True, quiet=True,
        )  # fmt: skip
    trials = kept(host, troubled)[7:]
    assert {(r["x"], r["flavour"]): None if "__error__" in r else r["time"] for r in results} == {
        (t["config"]["x"], t["config"]["flavour"]): t["time_ms"] for t in trials
    }
    assert environment["best_config"]["x"] == 5

    with warnings.catch_warnings(action="ignore"):
        worked, _ = kernel_tuner.tune_cache(str(path), lang="C", quiet=True)
    assert min(worked, key=lambda result: result["time"])["x"] == 5

    # And what Kernel Tuner makes of it in turn.
    ran = [result for result in results if "__error__" not in result]
    file_utils.store_output_file(str(folder / "theirs.json"), ran, cache["tune_params"])
    theirs = kept(host, import_one(host, "theirs.json")["id"])
    samples = [t["samples_ms"] for t in trials if t["status"] == "ok"]
    assert sorted(t["samples_ms"] for t in theirs) == sorted(samples)


def test_a_jobs_finals_are_listed_even_if_an_earlier_job_held_them(host, fleet, folder):
    body = "return 10 - x + noise() / 10;"
    job = ScriptedJob(folder, body, range(3), workloads={"n": [1, 2]}, metrics={"twice": "2 * n"})
    first, second = (host.submit(job.file, "--target", "gcc*") for _ in range(2))
    with ReflectingClient(fleet.servers[0].address) as client:

        def list_finals(status, **paging):
            return client.call("TuningService/ListFinals", {"job_id": status["id"]} | paging)

        held, reused = (list_finals(status)["finals"] for status in (first, second))
        page = list_finals(first, page_size=1)
        assert page["finals"] == held[:1]
        assert list_finals(first, page_token=page["next_page_token"]) == {"finals": held[1:]}
        with pytest.raises(grpc.RpcError, match="no job 99"):
            list_finals({"id": 99})

    for n, final, result in zip((1, 2), held, first["results"], strict=True):
        assert final["contenders"][0]["baseline"]
        (won,) = (entry for entry in final["contenders"] if entry.get("winner"))
        (measurement,) = won["measurements"]
        assert measurement["time_ms"] == result["time_ms"]
        assert len(measurement["samples_ms"]) == measurement["sample_count"] > 1
        assert measurement["metrics"]["twice"] == 2 * n
    assert [final.get("reused", False) for final in held + reused] == [False, False, True, True]
    assert [final["contenders"] for final in reused] == [final["contenders"] for final in held]
