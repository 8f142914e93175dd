"""The job that `tunectl init` writes is tuned as it is, and `tunectl schema` describes it."""

import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from harness.processes import CASES, EXAMPLES, REPOSITORY

KERNELS = Path(__file__).parent / "kernels"
SCHEMA = json.loads((REPOSITORY / "docs/job.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)


def tune_first_job(tunectl, source, size):
    """Returns the winner's parameters. Only the sizes change, which would take long."""
    home = tunectl.folder / source.name
    home.mkdir()
    written = tunectl.json("init", shutil.copy(source, home))
    job = home / "job.yaml"
    assert job.read_text() == written["text"]
    VALIDATOR.validate(yaml.safe_load(written["text"]))
    job.write_text(re.sub(r": \[\d{3,}\]  # GUESS$", f": [{size}]", written["text"], flags=re.M))
    status = tunectl.submit(job, "--max-trials", 2, "--strategy", "random")
    trials = tunectl.trials(status["id"])
    assert {(trial["status"], trial["message"]) for trial in trials} == {("ok", "")}, written[
        "text"
    ]
    unwritten = {trial["metrics"].get("unwritten_elements", 0) for trial in trials}
    assert unwritten == {6 if source.stem == "smooth" else 0}  # Its first and last points.
    (result,) = status["results"]
    assert result["verified"] == "baseline"
    return set(result["config"])


def test_cuda_kernels_are_tuned(fleet, cuda_double):
    fleet.start_server()
    fleet.start_agent(devices="cuda", env=cuda_double)
    tiles = {"tile_size_y", "loop_unroll_factor", "use_ldg"}
    for name, size, parameters in [
        ("saxpy.cu", 1000, {"block_size_x"}),
        ("tiled_gemm.cu", 16, {"TILE"}),
        ("templates.cu", 1000, {"BLOCK_SIZE", "ITEMS_PER_THREAD", "kNegate"}),
        ("program.cu", 600, {"block_size_x"}),
        ("convolution.cu", 16, {"block_size_x", "block_size_y"} | tiles),
        ("transpose.cu", 32, set()),
    ]:
        assert tune_first_job(fleet.tunectl, KERNELS / name, size) == parameters


def test_opencl_and_host_kernels_are_tuned(service):
    for source, size, parameters in [
        (KERNELS / "gemm.cl", 64, {"TS", "WPT"}),
        (KERNELS / "blocked.c", 50, {"BLOCK_K"}),
        (KERNELS / "smooth.cc", 1000, {"optimization", "unrolling"}),
        (EXAMPLES / "fortran/transpose.f90", 50, {"block_i", "block_j"}),
    ]:
        assert tune_first_job(service, source, size) == parameters


def test_no_file_is_overwritten_unasked(tunectl, folder):
    shutil.copy(KERNELS / "blocked.c", folder)
    (folder / "job.yaml").write_text("mine")
    assert "--force" in tunectl.run("init", "blocked.c", status=2).stderr
    (folder / "link.yaml").symlink_to("elsewhere.yaml")
    tunectl.run("init", "blocked.c", "--output", "link.yaml", status=2)
    tunectl.run("init", "blocked.c", "--output", "blocked.c", "--force", status=2)
    printed = tunectl.run("init", "blocked.c", "--output", "-").stdout
    assert (folder / "job.yaml").read_text() == "mine"
    assert not (folder / "elsewhere.yaml").exists()
    tunectl.run("init", "blocked.c", "--force")
    assert (folder / "job.yaml").read_text() == printed
    assert tunectl.json("check", "job.yaml")["ok"]


def test_the_printed_schema_is_the_published_one_and_no_job(tunectl, folder):
    printed = tunectl.run("schema").stdout
    assert json.loads(printed) == SCHEMA
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    (folder / "job.schema.json").write_text(printed)
    (folder / "mine.yaml").write_text("parameters: {x: [1, 2]}")
    assert tunectl.json("space", ".")["valid"] == 2


def test_the_schema_passes_every_example():
    jobs = [*EXAMPLES.rglob("*.yaml"), *CASES.rglob("*.yaml")]
    assert len(jobs) > 20
    for job in jobs:
        errors = list(VALIDATOR.iter_errors(yaml.safe_load(job.read_text())))
        assert not errors, f"{job}: {errors[0]}"


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("kernel: {file: [a.cu, b.cu], language: CUDA, options: -O3}", True),
        ("constraints: x > 1", True),
        ("verify: {rtol: 1e-4}\nmeasure: {precision: 1%, racing: No, timeout: 1h30m}", True),
        ("search: {max_trials: 1_000, level: MAX}\nlaunch:\nverify: False", True),
        ("arguments: [{name: a, access: read-write, fill: {random: [0, 9]}}]", True),
        ("environment: {THREADS: {x}}\nworkloads: [{n: 1}, {n: 2}]", True),
        ("paramters: {}", False),
        ("specialize: {T: {value: [1]}}", False),
        ("specialize: {T: []}", False),
        ("arguments: [{name: a, access: out}]", False),
        ("arguments: [{size: 1}]", False),
        ("arguments: [{name: a, size: [2, 2]}]", False),
        ("measure: {timeout: soon}", False),
        ("search: {max_trials: many}", False),
        ("verify: maybe", False),
    ],
)
def test_the_schema_and_the_reader_agree(tunectl, folder, text, is_valid):
    text = "parameters: {x: [1, 2]}\n" + text
    (folder / "job.yaml").write_text(text)
    tunectl.run("space", "job.yaml", status=0 if is_valid else 2)
    assert VALIDATOR.is_valid(yaml.safe_load(text)) == is_valid
