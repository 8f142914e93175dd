"""A T1 file of each dialect is tuned as it is: OpenCL on PoCL, and CUDA on the double."""

import json

import numpy as np
import pytest

from harness.jobs import winner

# Each goes wrong where FAULT is 1, and does not compile without what its tuner would define.
SMOOTH = """
#ifndef kernel_tuner
#error "the defaults would override the parameters"
#endif
#if defined(__CUDACC__) || defined(__HIPCC__)
__constant__ float taps[3];
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define INDEX (blockIdx.x * block_size_x + threadIdx.x)
#define BLOCKS gridDim.x
#define TAP(k) (taps[k] == passed[k] ? taps[k] : sqrtf(-1))
#else
#define KERNEL __kernel void
#define GLOBAL __global
#define INDEX get_global_id(0)
#define BLOCKS get_num_groups(0)
#define TAP(k) passed[k]
#endif
KERNEL smooth(GLOBAL float* out, GLOBAL const float* in, GLOBAL const float* passed, int n) {
  if (BLOCKS != grid_size_x || block_size_y != 1) return;
  for (int i = INDEX * tile; i < (INDEX + 1) * tile && i < n; ++i) {
    for (int k = 0; k < width; ++k) out[i] += TAP(k) * in[i + k] + FAULT;
  }
}
"""
AXPY = """
#ifdef __CUDACC__
extern "C" __global__ void axpy(const float* x, const float* y, float* z, float a) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * TILE;
#else
__kernel void axpy(__global const float* x, __global const float* y, __global float* z, float a) {
  const int first = get_global_id(0) * TILE;
#endif
  for (int i = first; i < first + TILE; ++i) z[i] = a * x[i] + y[i] + FAULT * SMALL;
}
"""


def parameter(name, values, **more):
    return {"Name": name, "Type": "int", "Values": values, **more}


def vector(fill, size, **more):
    return {"Type": "float", "MemoryType": "Vector", "FillType": fill, "Size": size, **more}


def kernel_tuner_problem(folder, language):
    (folder / "smooth.kernel").write_text(SMOOTH)
    return {
        "General": {"BenchmarkName": "smoothing", "OutputFormat": "JSON"},
        "ConfigurationSpace": {
            "TuningParameters": [
                parameter("FAULT", "[1, 0]", Default=0),
                parameter("block_size_x", "[32]", Default=[32]),
                parameter("tile", "[2**i for i in range(3)]", Default=1),
                parameter("width", "[3]"),
            ],
            "Conditions": [{"Expression": "tile != 2 and FAULT * tile < 2", "Parameters": []}],
        },
        "KernelSpecification": {
            "Language": language,
            "CompilerOptions": ["-std=c++11"] if language == "CUDA" else [],
            "KernelName": "smooth",
            "KernelFile": "smooth.kernel",
            "GlobalSize": {"X": "1"},
            "LocalSize": {"X": "block_size_x"},
            "ProblemSize": [200],
            "GridDivX": ["block_size_x", "tile"],
            "Arguments": [
                vector("Constant", "ProblemSize[0]", FillValue=0, AccessType="WriteOnly", Output=1),
                vector("Random", "ProblemSize[0] + max(width) - 1", AccessType="ReadOnly"),
                vector("Random", 3, Name="taps", MemType="Constant", AccessType="ReadOnly"),
                {"Type": "int32", "MemoryType": "Scalar", "FillValue": 200},
            ],
        },
    }


def ktt_problem(folder, language):
    (folder / "axpy.kernel").write_text(AXPY)
    (np.arange(256, dtype=np.float32) % 7).tofile(folder / "y.bin")
    reference = {"Name": "right", "TargetName": "z", "FillType": "Generator"}
    return {
        "ConfigurationSpace": {
            "TuningParameters": [parameter("FAULT", "[1, 0]"), parameter("TILE", "[1, 4]")],
            "Conditions": [{"Expression": "FAULT * TILE < 2", "Parameters": ["TILE"]}],
        },
        "Search": {"Name": "Deterministic"},
        "KernelSpecification": {
            "Language": language,
            "CompilerOptions": ["", "-DSMALL=0.01f -DUNUSED"],
            "KernelName": "axpy",
            "KernelFile": "axpy.kernel",
            "GlobalSize": {"X": "8 // TILE" if language == "CUDA" else "256 // TILE"},
            "LocalSize": {"X": "32"},
            "Arguments": [
                vector("Generator", 256, DataSource="i / 2", AccessType="ReadOnly"),
                vector("BinaryRaw", 256, DataSource="y.bin", TypeSize=4, AccessType="ReadOnly"),
                vector("Constant", 256, Name="z", FillValue=0.0, AccessType="WriteOnly"),
                {"Type": "float", "MemoryType": "Scalar", "FillValue": 4},
            ],
            "ReferenceArguments": [reference | {"DataSource": "2 * i + i % 7"}],
        },
    }


@pytest.mark.parametrize("language", ["OpenCL", "CUDA"])
def test_each_dialect_is_tuned(fleet, folder, language, request):
    env = request.getfixturevalue("cuda_double") if language == "CUDA" else {}
    fleet.start_server()
    fleet.start_agent(devices="cuda" if env else "cpu", env=env)
    tunectl = fleet.tunectl
    tunectl.env |= env
    for make, verified, workload in [
        (kernel_tuner_problem, "baseline", {"problem_size_x": 200}),
        (ktt_problem, "expected", {}),
    ]:
        home = folder / make.__name__
        home.mkdir()
        path = home / "problem.json"
        path.write_text(json.dumps(make(home, language), indent=1))
        assert tunectl.json("space", path)["valid"] == 3
        status = tunectl.submit(home)
        assert status["kernel_hash"] == tunectl.json("hash", path)["kernel_hash"]
        (result,) = status["results"]
        assert (result["verified"], result["workload"]) == (verified, workload)
        outcomes = [(one["config"]["FAULT"], one["status"]) for one in tunectl.trials(status["id"])]
        assert sorted(outcomes) == [(0, "ok"), (0, "ok"), (1, "wrong_result")]
        best = tunectl.best(path)
        assert (best["match"], best["config"]) == ("exact", winner(status))


def test_a_hip_problem_has_cudas_conventions(tunectl, folder, rocm):
    tunectl.env["ROCM_PATH"] = str(rocm)
    (folder / "smooth.json").write_text(json.dumps(kernel_tuner_problem(folder, "HIP")))
    (built,) = tunectl.json("check", "smooth.json", "--arch", "gfx942")["compilations"]
    assert built["status"] == "ok"


def test_check_names_what_has_no_effect(tunectl, folder, cuda_double):
    tunectl.env |= cuda_double
    problem = ktt_problem(folder, "CUDA") | {"General": {"OutputFile": "results"}}
    problem["KernelSpecification"]["Profiling"] = True
    (folder / "axpy.json").write_text(json.dumps(problem))
    done = tunectl.run("check", "axpy.json")
    assert "is ready to submit" in done.stdout
    assert "axpy.json:1: warning: KernelSpecification.Profiling: no profiling" in done.stderr
    assert "no effect here: General.OutputFile\n" in done.stderr
