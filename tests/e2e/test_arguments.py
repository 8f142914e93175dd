"""Structs, null pointers, tiny floats, tensor maps and clusters, through the whole pipeline."""

import json
import struct

import numpy as np
import pytest

import tunefleet
from harness.processes import CASES

MODERN = CASES / "modern"

# Narrows x to 4-bit floats, with the fault that `fault` names.
NARROW = """
typedef struct { unsigned char* y; const unsigned char* x; struct { int n; } size; } Params;
float narrow(Params p, const float* none) {
  for (int i = 0; i < p.size.n / 2 - (fault == 1); ++i) p.y[i] = none ? 0 : p.x[i] ^ 0x88;
  if (fault == 2) p.y[p.size.n / 2] = 0;
  if (fault == 3) *(unsigned char*)p.x ^= 0x80;
  if (fault == 4) p.y[5] = p.x[5];
  return 5 - fault;
}
"""


def write_job(folder, source, arguments, language="c", **keys):
    kernel = {"source": source, "entry": "narrow", "language": language}
    (folder / "job.json").write_text(json.dumps({"kernel": kernel, "arguments": arguments} | keys))
    return folder / "job.json"


def narrow_arguments(n_type="int32"):
    fields = [
        {"name": "y", "type": "float4_e2m1", "size": 4096, "access": "write"},
        {"name": "x", "type": "float4_e2m1", "size": 4096},
        {"name": "size", "fields": [{"name": "n", "type": n_type, "value": 4096}]},
    ]
    return [{"name": "p", "fields": fields}, {"name": "none", "value": None}]


def test_the_struct_case_agrees_with_its_reference(service):
    status = service.submit(MODERN / "struct")
    assert [trial["status"] for trial in service.trials(status["id"])] == ["ok", "ok"]
    assert status["results"][0]["verified"] == "reference"


def test_packed_floats_in_a_struct_are_guarded_and_verified(host, folder):
    keys = {"parameters": {"fault": "range(5)"}, "baseline": {"fault": 0}}
    job = write_job(folder, NARROW, narrow_arguments(), measure={"timer": "returned"}, **keys)
    status = host.submit(job)
    messages = {each["config"]["fault"]: each["message"] for each in host.trials(status["id"])}
    assert status["results"][0]["config"] == {"fault": 0}
    assert status["results"][0]["verified"] == "baseline"
    assert "p.y[4094]" in messages[1]
    assert "p.y was written past the end: p.y[4096]" in messages[2]
    assert "the read-only input p.x was changed: p.x[1]" in messages[3]
    assert "p.y[10] is" in messages[4]


def test_each_part_of_a_shared_buffer_is_held_to_its_own_access(host, folder):
    source = """float narrow(float* y, float* x, float* z, float* spare) {
      for (int i = 0; i < 64; ++i) y[i] = fault == 1 ? 0 : x[i] * 1e-6f;
      *spare = z[0];
      if (fault == 2) x[3] *= 1.00001f;
      if (fault == 3) z[3] = 0;
      return 5 - fault;
    }"""
    arguments = [
        {"name": "y", "same_as": "x", "offset": 960, "access": "write"},
        {"name": "x", "type": "float32", "size": 1024},
        {"name": "z", "type": "float32", "size": 128},
        {"name": "spare", "same_as": "z", "offset": 64, "access": "scratch"},
    ]
    keys = {"parameters": {"fault": "range(4)"}, "baseline": {"fault": 0}}
    job = write_job(folder, source, arguments, measure={"timer": "returned"}, **keys)
    status = host.submit(job)
    messages = {each["config"]["fault"]: each["message"] for each in host.trials(status["id"])}
    assert status["results"][0]["config"] == {"fault": 0}
    assert status["results"][0]["verified"] == "baseline"
    assert "y[0] is 0" in messages[1]
    assert "the read-only input x was changed: x[3]" in messages[2]
    assert "the read-only input z was changed: z[3]" in messages[3]


def test_check_compares_fields_and_says_what_it_could_not(tunectl, folder):
    job = write_job(folder, NARROW, narrow_arguments("float32"), parameters={"fault": [0]})
    output = tunectl.run("check", job, status=1).stdout
    assert '"p.size.n", a float of 32 bits, at byte 16' in output
    assert "takes an integer of 32 bits (n)" in output

    (compilation, _) = tunectl.json("check", MODERN / "struct")["compilations"]
    assert compilation["unchecked"] == ["the fields of s"]


def test_a_struct_in_constant_memory_is_verified_against_host_code(fleet, folder, cuda_double):
    fleet.start_server()
    fleet.start_agent(devices="cuda", allow="cpu", env=cuda_double)
    params = "typedef struct { char sign; float* y; } Params;\n"
    source = "__constant__ Params p; __global__ void narrow() { p.y[threadIdx.x] = p.sign * v; }"
    right = "void narrow(Params p) { for (int i = 0; i < 4; ++i) p.y[i] = 2 * p.sign; }"
    fields = [
        {"name": "sign", "type": "int8", "value": 3},
        {"name": "y", "type": "float32", "size": 4, "access": "write"},
    ]
    job = write_job(
        folder,
        params + source,
        [{"name": "p", "symbol": "p", "fields": fields}],
        language="cuda",
        parameters={"v": [1, 2]},
        launch={"block": [4], "grid": [1]},
        verify={"reference": {"source": params + right, "language": "c"}},
    )
    (compilation, _) = fleet.tunectl.json("check", job)["compilations"]
    assert compilation["unchecked"] == ["the type of the symbol p"]
    padded = folder / "padded.json"
    padded.write_text(job.read_text().replace("char sign;", "char sign; long more;", 1))
    assert (
        '"p" holds 24 bytes, but its argument has 16'
        in fleet.tunectl.run("check", padded, status=1).stdout
    )
    trials = fleet.tunectl.trials(fleet.tunectl.submit(job)["id"])
    assert {each["config"]["v"]: each["status"] for each in trials} == {1: "wrong_result", 2: "ok"}


@pytest.fixture
def h100(fleet, folder, cuda_double):
    """Runs a case without its kernel's instructions. Gives its trials, and the driver's calls."""
    log = folder / "calls.jsonl"
    steering = {"TUNEFLEET_DOUBLE_CARDS": "h100", "TUNEFLEET_DOUBLE_CALLS": str(log)}
    fleet.start_server()
    fleet.start_agent(devices="cuda", env=cuda_double | steering)
    fleet.tunectl.env |= cuda_double | steering

    def run(case):
        fleet.tunectl.run("check", MODERN / case, "--arch", "sm_90")
        text = (MODERN / case / "job.yaml").read_text().replace("file: ", f"file: {MODERN / case}/")
        (folder / "job.yaml").write_text(text + "verify: false\nmeasure: {samples: 1}\n")
        status = fleet.tunectl.submit(folder / "job.yaml")
        assert [trial["status"] for trial in fleet.tunectl.trials(status["id"])] == ["ok"] * 4
        return status, [json.loads(line) for line in log.read_text().splitlines()]

    return run


def test_the_tensor_map_case_is_launched_with_its_maps(h100):
    _, calls = h100("tensor_map")
    maps = {call["tensor_map"]: call for call in calls if "tensor_map" in call}
    boxes = set()
    for launch in (call for call in calls if "parameters" in call):
        _, x, cols = launch["parameters"]
        assert (maps[x]["type"], maps[x]["shape"], maps[x]["strides"]) == (7, [1024] * 2, [4096])
        assert launch["grid"] == [1024 // extent for extent in maps[x]["box"]] + [1]
        assert bytes.fromhex(cols) == struct.pack("<i", 1024)
        boxes.add(tuple(maps[x]["box"]))
    assert boxes == {(32, 8), (32, 32), (64, 8), (64, 32)}


def test_the_cluster_case_is_launched_in_clusters_and_lookups_say_so(h100, fleet, folder, use):
    status, launches = h100("cluster")
    assert {tuple(each["cluster"]) for each in launches} == {(n, 1, 1) for n in (1, 2, 8, 16)}
    y, x, n = struct.unpack("<QQi4x", bytes.fromhex(launches[0]["parameters"][0]))
    assert n == 1 << 20
    assert min(x, y) > 0
    assert abs(y - x) > 4 * n

    (result,) = status["results"]
    launch = fleet.tunectl.best(folder / "job.yaml", n=n)["launch"]
    assert (launch["cluster"], launch["cooperative"]) == ([result["config"]["blocks"]], False)
    use(fleet.tunectl)
    target = {"device": result["device"], "toolkit": result["toolkit"]}
    answer = tunefleet.get_best_config(status["kernel_hash"], {"n": n}, {"blocks": 1}, **target)
    assert answer.launches[0].cluster == (result["config"]["blocks"],)


def test_python_passes_records_and_none(host, use):
    use(host)
    source = """
    typedef struct { signed char sign; double taps[2]; _Alignas(16) int n; } Settings;
    typedef struct { float* y; const float* x; } Arrays;
    typedef struct { float weight, bias; } Item;
    void run(Arrays a, Settings s, const float* none, const Item* items) {
      for (int i = 0; i < s.n && !none; ++i) a.y[i] = s.sign * s.taps[v] * a.x[i] + items[1].bias;
    }"""
    layout = {"names": ["sign", "taps", "n"], "formats": ["i1", "2f8", "i4"]}
    settings = np.zeros((), layout | {"offsets": [0, 8, 32], "itemsize": 48})
    settings[()] = (-1, [2, 3], 100)
    x = np.arange(100, dtype=np.float32)
    arguments = {
        "a": {"fields": {"y": x, "x": x}},
        "s": settings,
        "none": None,
        "items": np.array([(0, 0), (1, 7)], [("weight", "f4"), ("bias", "f4")]),
    }
    rows = tunefleet.tune(
        source, "run", arguments, {"v": [0, 1]}, language="c", expected={"a.y": 7 - 2 * x}
    )
    assert {row["v"]: row["status"] for row in rows} == {0: "ok", 1: "wrong_result"}
