"""`compiler: nvcc` through the whole pipeline: the real nvcc, and the double of the driver."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from harness.cli import Tunectl
from harness.fleet import Fleet
from harness.installed import NVCC, needs_nvcc, run, skip_under_sanitizers
from harness.jobs import by_x, counts, statuses
from harness.processes import BIN_DIR, CASES, REPOSITORY

pytestmark = needs_nvcc

APPLICATION = """
#include <stdio.h>
#include <tunefleet/c.h>
int main() {
  tunefleet_query* query = tunefleet_query_new("HASH");
  tunefleet_values_set_int(tunefleet_query_workload(query), "n", 4096);
  tunefleet_query_set_deadline_ms(query, 60000);
  const char* toolkits[] = {TUNEFLEET_BUILT_WITH, "nvcc 12.1"};
  printf("%s:", toolkits[0]);
  for (int i = 0; i < 2; ++i) {
    tunefleet_query_set_built_with(query, toolkits[i]);
    printf(" %s", tunefleet_match_name(tunefleet_answer_match(tunefleet_get_best_config(query))));
  }
  tunefleet_tuner_options* options = tunefleet_tuner_options_new();
  tunefleet_tuner_options_add_int(options, "x", 1);
  tunefleet_tuner_options_add_int(options, "x", 2);
  const char* kernels[] = {"HASH", "UNTUNED"};
  for (const char* kernel : kernels) {
    query = tunefleet_query_new(kernel);
    tunefleet_query_set_deadline_ms(query, 60000);
    tunefleet_query_set_built_with(query, "nvcc 12.1");
    tunefleet_tuner* tuner = tunefleet_tuner_new(options, query);
    tunefleet_tuner_begin_step(tuner);
    tunefleet_tuner_fail_step(tuner);
    if (tunefleet_tuner_report(tuner) != 0) return 1;
  }
}
"""

ASK = """
import tunefleet
for backend, deadline in (("", 60_000), ("cuda", 60_000), ("", 0), ("cuda", 0)):
    best = tunefleet.get_best_config("HASH", {"n": 4096}, backend=backend, deadline_ms=deadline)
    print(best.match)
"""


def test_a_file_with_host_code_is_checked_without_a_gpu(tunectl: Tunectl) -> None:
    assert "nvcc 1" in tunectl.run("check", CASES / "with_host_code", "--arch", "sm_90").stdout


def test_a_file_with_host_code_is_tuned_and_only_nvccs_applications_match_exactly(
    fleet: Fleet, cuda_double: dict[str, str], folder: Path
) -> None:
    fleet.start_server()
    fleet.start_agent(devices="cuda", allow=None, env=cuda_double, confined=True)
    tunectl = fleet.tunectl
    tunectl.env |= cuda_double
    status = tunectl.submit(CASES / "with_host_code")
    assert [trial["status"] for trial in tunectl.trials(status["id"])] == ["ok"] * 4
    (result,) = status["results"]
    assert (result["toolkit"].split()[0], result["verified"]) == ("nvcc", "baseline")
    assert tunectl.best(CASES / "with_host_code", n=4096)["match"] == "exact"
    shutil.copytree(CASES / "with_host_code", folder / "nvrtc")
    for_nvrtc = folder / "nvrtc/job.yaml"
    for_nvrtc.write_text(re.sub(r",? *compiler: nvcc", "", for_nvrtc.read_text()))
    assert tunectl.best(for_nvrtc, n=4096)["match"] == "other_toolkit"

    skip_under_sanitizers()
    kernel = status["kernel_hash"]
    paths = {"PYTHONPATH": str(REPOSITORY / "client/python"), "TUNEFLEET_BIN_DIR": str(BIN_DIR)}
    assert (
        run(sys.executable, "-c", ASK.replace("HASH", kernel), env=tunectl.env | paths).split()
        == ["other_toolkit"] * 4
    )

    source = APPLICATION.replace("HASH", kernel).replace("UNTUNED", "k1:" + 64 * "0")
    (folder / "app.cu").write_text(source)
    library = next(BIN_DIR.parent.rglob("libtunefleet.so")).parent
    flags = [f"-I{REPOSITORY}/client/lib/include", f"-L{library}", f"-Xlinker=-rpath={library}"]
    run(NVCC, "app.cu", *flags, "-ltunefleet", "--no-device-link", cwd=folder)
    env = tunectl.env | {"PATH": f"{BIN_DIR}:{os.environ['PATH']}"}
    assert run(folder / "a.out", env=env) == f"{result['toolkit']}: exact other_toolkit"
    hinted = "hints JOIN problems p ON p.id = problem_id JOIN targets t ON t.id = target_id"
    toolkits = fleet.postgres.query(fleet.database_url, f"SELECT toolkit FROM {hinted}")
    assert toolkits.splitlines() == 2 * ["nvcc 12.1"]


def test_a_crash_costs_one_trial_and_the_nodes_headers_count(
    fleet: Fleet, cuda_double: dict[str, str], folder: Path
) -> None:
    crashing = folder / "g++"
    crashing.write_text(
        '#!/bin/sh\ngrep -qs "define x 1" tunefleet-source.cu && kill -SEGV $$\nexec g++ "$@"\n'
    )
    crashing.chmod(0o755)
    fleet.start_server()
    variables = {"NVCC_CCBIN": str(crashing), "CPATH": str(folder / "node")}
    fleet.start_agent(devices="cuda", env=cuda_double | variables)
    (folder / "node").mkdir()
    (folder / "node/step.h").write_text("#define STEP 0\n")
    source = """#include <step.h>
        namespace { __constant__ float factor[1]; }
        static __global__ void k(float* y) { y[0] = factor[0] + (x == 2 ? STEP + 1 : 0); }"""
    job = {
        "kernel": {"source": source, "entry": "k", "compiler": "nvcc"},
        "parameters": {"x": [0, 1, 2]},
        "baseline": {"x": 0},
        "launch": {"block": [1], "grid": [1]},
        "arguments": [
            {"name": "y", "type": "float32", "size": 1, "access": "write"},
            {"name": "factor", "type": "float32", "size": 1, "fill": 3, "symbol": "factor"},
        ],
    }
    (folder / "job.json").write_text(json.dumps(job))
    trials = fleet.tunectl.trials(fleet.tunectl.submit(folder / "job.json")["id"])
    assert statuses(trials) == {0: "ok", 1: "compile_error", 2: "wrong_result"}
    assert "signal 11" in by_x(trials)[1]["message"]
    assert counts(fleet.tunectl.submit(folder / "job.json")) == (0, 3)

    (folder / "node/step.h").write_text("#define STEP -1\n")
    trials = fleet.tunectl.trials(fleet.tunectl.submit(folder / "job.json")["id"])
    assert statuses(trials)[2] == "ok"
