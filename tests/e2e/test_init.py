"""The job that `tunectl init` writes is tuned as it is, and `tunectl schema` describes it."""

import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from harness.installed import NVCC, needs_nvcc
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
    assert written["passes_check"], written["notes"]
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


@needs_nvcc
def test_cuda_kernels_are_tuned(fleet, cuda_double):
    fleet.start_server()
    fleet.start_agent(devices="cuda", env=cuda_double)
    tiles = {"tile_size_y", "loop_unroll_factor", "use_ldg"}
    for name, size, parameters in [
        ("saxpy.cu", 1000, {"block_size_x"}),
        ("tiled_gemm.cu", 16, {"TILE"}),
        ("templates.cu", 1000, {"BLOCK_SIZE", "ITEMS_PER_THREAD"}),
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


def draft(tunectl, name, source, *flags):
    """Returns the job, which passes `check`, with its arguments by name."""
    (tunectl.folder / name).write_text(source)
    written = tunectl.json("init", name, "--output", "-", *flags)
    assert written["passes_check"], (written["notes"], written["text"])
    job = yaml.safe_load(written["text"])
    VALIDATOR.validate(job)
    return job | {"arguments": {one.pop("name"): one for one in job["arguments"]}}


@needs_nvcc
@pytest.mark.parametrize(("case", "entry"), [("init_enums", "scale"), ("init_using", "M::scale")])
def test_a_program_is_named_and_not_copied(tunectl, folder, case, entry):
    if (
        case == "init_enums"
        and not (Path(NVCC).resolve().parents[1] / "include/cublas_v2.h").exists()
    ):
        pytest.skip("this CUDA toolkit has no cuBLAS")
    shutil.copytree(CASES / case, folder / case)
    tunectl.run("init", f"{case}/k.cu")
    job = yaml.safe_load((folder / case / "job.yaml").read_text())
    assert job["kernel"] == {"file": "k.cu", "entry": entry, "compiler": "nvcc"}
    assert tunectl.json("check", case, "--arch", "sm_90")["ok"]


@needs_nvcc
def test_types_and_constants_are_the_cuda_compilers(tunectl):
    source = """
        #include <cuda_bf16.h>
        #include <type_traits>
        namespace app {
        using Number = std::conditional_t<sizeof(void*) == 8, __nv_bfloat16, float>;
        typedef Number* __restrict__ Output;
        template <class T> struct Pack { static constexpr int size = 16 / sizeof(T); };
        struct Shape { long rows; float scale[2]; const float4* x; double* sums; };
        enum class Mode { kFast };
        __global__ void k(Output y, Shape s, int2 pair, Mode) {
          const long i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i >= s.rows) return;
          for (int j = 0; j < Pack<Number>::size; ++j) y[i * Pack<Number>::size + j] = s.x[i].x;
          s.sums[i] += s.scale[1] * STRIDE;
        }
        }"""
    job = draft(tunectl, "k.cu", source)
    assert job["kernel"] == {"file": "k.cu", "entry": "app::k"}
    assert job["specialize"] == {"STRIDE": [1]}
    assert job["arguments"]["y"] == {"type": "bfloat16", "size": "8 * rows", "access": "write"}
    assert job["arguments"]["pair"] == {"type": "int32x2", "value": [1, 1]}
    assert job["arguments"]["s"]["fields"] == [
        {"name": "rows", "type": "int64", "value": "rows"},
        {"name": "scale", "type": "float32", "value": [0.5, 0.5]},
        {"name": "x", "type": "float32", "size": "4 * rows"},
        {"name": "sums", "type": "float64", "size": "rows", "access": "read_write"},
    ]


def test_types_are_the_hip_compilers(tunectl, rocm):
    tunectl.env |= {"ROCM_PATH": str(rocm), "ROCR_VISIBLE_DEVICES": ""}
    source = """
        #include <hip/hip_fp16.h>
        using Number = __half;
        __global__ void k(Number* y, const float4* x, int n) {
          const int i = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS_PER_THREAD;
          for (int j = 0; j < ITEMS_PER_THREAD && i + j < n; ++j) y[i + j] = x[i + j].w;
        }"""
    job = draft(tunectl, "k.hip", source, "--arch", "gfx90a")
    assert set(job["parameters"]) == {"ITEMS_PER_THREAD", "block_size_x"}
    assert job["arguments"]["y"] == {"type": "float16", "size": "n", "access": "write"}
    assert job["arguments"]["x"] == {"type": "float32", "size": "4 * n"}


def test_types_are_the_opencl_compilers(tunectl):
    source = """
        typedef struct { char c; double d; } pair;
        kernel void k(global float3* a, global int8* b, global pair* c) {
          a[0] = b[0].x + c[0].d;
        }"""
    assert draft(tunectl, "k.cl", source)["arguments"] == {
        "a": {"type": "float32", "size": 4, "access": "write"},
        "b": {"type": "int32", "size": 8},
        "c": {"type": "uint8", "size": 16, "fill": 0},
    }
    source = (KERNELS / "vectors.cl").read_text()
    means = draft(tunectl, "k.cl", source, "--entry", "row_means")
    assert means["kernel"]["options"] == ["-DWG=16"]
    assert means["arguments"]["matrix"] == {"type": "REAL", "size": "cols * rows"}


def test_types_are_the_host_compilers(tunectl):
    source = """
        typedef double vector __attribute__((vector_size(vecsize * 8)));
        void k(vector* c, int n) { for (int i = 0; i < n / vecsize; i++) c[i] += 1; }"""
    job = draft(tunectl, "k.c", source)
    assert job["parameters"] == {"vecsize": [1, 2, 4, 8]}
    assert job["arguments"]["c"] == {"type": "float64", "size": "n", "access": "read_write"}
    source = """
        subroutine k(y, z, n)
          integer, parameter :: wp = selected_real_kind(12)
          integer(kind=2 * 4) :: n
          real(wp), intent(out) :: y(n)
          complex(wp) :: z(n)
          y = abs(z)
        end"""
    assert draft(tunectl, "k.f90", source)["arguments"] == {
        "y": {"type": "float64", "size": "n", "access": "write"},
        "z": {"type": "complex128", "size": "n"},
        "n": {"type": "int64", "value": "n"},
    }


def test_a_draft_that_fails_its_check_says_so(tunectl, folder):
    (folder / "k.c").write_text("#include <mine.h>\nvoid k(float* a) { a[0] = HALF; }")
    result = tunectl.run("init", "k.c")
    assert "mine.h" in result.stderr
    assert (folder / "job.yaml").read_text().startswith("# TODO")
    (folder / "headers").mkdir()
    (folder / "headers/mine.h").write_text("static const float HALF = ONE_HALF;")
    flags = ["--include-dir", "headers", "--option=-DONE_HALF=0.5"]
    assert "specialize" not in draft(tunectl, "k.c", (folder / "k.c").read_text(), *flags)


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
