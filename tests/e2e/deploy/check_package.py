"""The tarball and the wheel of scripts/package, as users get them. See scripts/check-deploy."""

import json
import os
import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from harness.bare_node import BareNode
from harness.certificates import Authority
from harness.cli import Tunectl
from harness.guide import follow_guide
from harness.installed import run
from harness.jobs import ScriptedJob
from harness.processes import BIN_DIR, REPOSITORY, environment_in

pytestmark = pytest.mark.timeout(3600)

(TARBALL,) = Path(os.environ["TUNEFLEET_DIST"]).glob("tunefleet-*-linux-x86_64.tar.xz")
(WHEEL,) = Path(os.environ["TUNEFLEET_DIST"]).glob("tunefleet-*.whl")
SOFTWARE = Path(os.environ["NODE_SOFTWARE"])

PYTHON_EXAMPLE = re.findall(
    r"```python\n(.*?)```", (REPOSITORY / "docs/python.md").read_text(), re.DOTALL
)[0]

# The README's first job, from the tarball in the folder "my tools".
USE_TARBALL = "PATH=~/'my tools'/bin:$PATH\n"
MAIN_JOB = f"""{USE_TARBALL}
tunectl submit 'my tools/share/tunefleet/examples/gemm' --max-trials 5 >&2
tunectl local stop >&2
tunectl best 'my tools/share/tunefleet/examples/gemm' --workload n=512 --json
tunectl local stop >&2
"""


@pytest.fixture(scope="module")
def space():
    """Not pytest's own folder, which is closed to PostgreSQL's user."""
    with tempfile.TemporaryDirectory(prefix="tunefleet-package-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def unpacked(space):
    (prefix := space / "my tools").mkdir()
    run("tar", "-xf", TARBALL, "--strip-components=1", "-C", prefix)
    return prefix


@pytest.fixture
def packaged(unpacked, folder):
    """The tarball's tunectl on this machine, with the same home as the fixture `tunectl`."""
    client = Tunectl(folder, environment_in(folder / "local"), unpacked / "bin/tunectl")
    yield client
    client.run("local", "stop", status=None)


@pytest.fixture(scope="module")
def node(space):
    node = BareNode(space / "root", SOFTWARE)
    node.unpack(TARBALL, "/home/user/my tools")
    assert node.run("/lib64/libc.so.6").startswith(
        "GNU C Library (GNU libc) stable release version 2.28"
    )
    return node


def new_conda_environment(folder, *packages):
    create = ["micromamba", "create", "--yes", "--override-channels", "--channel=conda-forge"]
    run(*create, "--prefix", folder, *packages)
    return folder


def new_venv(folder, *requirements):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-compile", *requirements)
    return folder


@pytest.fixture(scope="module")
def python_node(node):
    """The node, on which the user has installed the wheel with its extra in "my venv"."""
    wheels = node.path("/wheels")
    download = [sys.executable, "-m", "pip", "download", "--python-version=3.10", "--no-cache-dir"]
    download += [f"--platform=manylinux_2_{minor}_x86_64" for minor in range(12, 29)]
    download += [f"--platform=manylinux{year}_x86_64" for year in (1, 2010, 2014)]
    run(*download, "--only-binary=:all:", "--dest", wheels, f"{WHEEL}[cuda]")
    node.run(
        "python3 -m venv 'my venv'\n"
        "'my venv/bin/pip' install --no-compile --no-index --find-links /wheels 'tunefleet[cuda]'"
    )
    return node


def test_the_tarball_is_small_and_has_the_licences(unpacked):
    assert TARBALL.stat().st_size < 45 << 20
    licences = unpacked / "share/doc/tunefleet/licenses"
    for name in ("libgrpc", "libprotobuf", "libstdcxx", "openssl", "libpq-15*", "eigen"):
        assert list(licences.glob(f"{name}-*/*")), name


def test_the_wheel_has_every_module():
    source = REPOSITORY / "client/python"
    modules = {str(each.relative_to(source)) for each in source.glob("tunefleet/**/*.py")}
    with zipfile.ZipFile(WHEEL) as wheel:
        assert "tunefleet/triton/__init__.py" in modules <= set(wheel.namelist())


def test_auditwheel_agrees_with_the_tag(folder):
    venv = new_venv(folder / "venv", "auditwheel")
    said = " ".join(run(venv / "bin/auditwheel", "show", WHEEL).split())
    (minor,) = re.findall(r'consistent with the following platform tag: "manylinux_2_(\d+)_', said)
    assert int(minor) <= 28
    assert WHEEL.name.endswith("-manylinux_2_28_x86_64.whl")


def test_a_user_tunes_from_the_tarball_on_a_bare_node(node):
    assert json.loads(node.run(MAIN_JOB))["match"] == "exact"


def test_root_tunes_from_a_home_that_is_closed_to_others(node):
    node.unpack(TARBALL, "/home/admin/my tools")
    assert json.loads(node.run(MAIN_JOB, as_root=True))["match"] == "exact"
    assert not list(node.path("/tmp").glob("tunefleet-postgresql-*"))


def test_the_guide_works_from_the_wheel(folder):
    venv = new_venv(folder / "venv", WHEEL)
    env = environment_in(folder / "local")
    env["PATH"] = f"{venv}/bin:{env['PATH']}"
    (bundle,) = venv.glob("lib/*/site-packages/tunefleet/_bundle")
    try:
        follow_guide(folder, bundle, env)
    finally:
        run(venv / "bin/tunectl", "local", "stop", env=env)


def test_the_manuals_example_runs_from_the_wheel_on_a_bare_node(python_node):
    python_node.path("/example.py").write_text(PYTHON_EXAMPLE)
    said = python_node.run("'my venv/bin/python' /example.py\n'my venv/bin/tunectl' local stop >&2")
    assert " server nearest_workload " in said


@pytest.mark.parametrize(
    "script",
    [
        "'my venv/bin/tunectl'",
        f"{USE_TARBALL}VIRTUAL_ENV=~/'my venv' tunectl",
        f"{USE_TARBALL}PATH=~/'my tools'/bin:~/'my venv'/bin:$PATH; tunectl",
    ],
    ids=["wheel", "active", "on_path"],
)
def test_pypis_nvrtc_and_headers_serve_a_node_without_cuda(python_node, script):
    job = "'my tools/share/tunefleet/examples/cub'"
    # NVIDIA's packages count on the system's libstdc++.
    python_node.path("/cxx").mkdir(exist_ok=True)
    shutil.copy(SOFTWARE / "lib/libstdc++.so.6", python_node.path("/cxx"))
    script = f"export LD_LIBRARY_PATH=/cxx\n{script} check {job} --arch sm_90 2>&1"
    assert "nvrtc 12." in python_node.run(script)


@pytest.mark.parametrize(("extra", "driver"), [("cuda", 12090), ("cuda13", 13010)])
def test_the_agent_and_the_library_agree_on_pypis_nvrtc(folder, cuda_double, extra, driver):
    venv = new_venv(folder / "venv", f"{WHEEL}[{extra}]")
    env = environment_in(folder / "local") | cuda_double
    env = {name: value for name, value in env.items() if name not in ("CUDA_HOME", "CUDA_PATH")}
    env["TUNEFLEET_DOUBLE_CUDA_VERSION"] = str(driver)
    (builtins,) = venv.rglob("libnvrtc-builtins.so.*")
    script = """
import numpy as np, tunefleet
source = '''#include <cuda_fp16.h>
#include <cuda/std/limits>
__global__ void fill(int* y) {
  y[threadIdx.x] = sizeof(__half) + cuda::std::numeric_limits<int>::digits;
}'''
rows = tunefleet.tune(source, "fill", {"y": np.zeros(32, np.int32)}, {"unused": [1]},
                      launch={"block": [32], "threads": [32]},
                      expected={"y": np.full(32, 33, np.int32)})
best = tunefleet.get_best_config(rows.kernel_hash, deadline_ms=60000)
print(best.match, best.toolkit)
"""
    try:
        said = run(venv / "bin/python", "-c", script, env=env, cwd=folder)
    finally:
        run(venv / "bin/tunectl", "local", "stop", env=env)
    assert said == f"exact nvrtc {builtins.name.partition('.so.')[2]}\n"


def test_condas_nvrtc_and_headers_serve_a_node_without_cuda(node):
    packages = ["cuda-version=13.2", "cuda-nvrtc", "cuda-cudart-dev_linux-64", "cuda-cccl_linux-64"]
    new_conda_environment(node.path("/conda"), *packages)
    check = "tunectl check 'my tools/share/tunefleet/examples/cub' --arch sm_90 2>&1"
    assert "nvrtc 13.2" in node.run(f"{USE_TARBALL}CONDA_PREFIX=/conda {check}")


def test_selftest_passes_on_pocl_and_host_code_on_a_bare_node(node):
    report = json.loads(node.run(f"{USE_TARBALL}tunectl selftest --json --timeout 180"))
    assert report["ok"]
    assert {device["backend"] for device in report["devices"]} == {"opencl", "host"}


@pytest.mark.parametrize("fault", [None, "lost_block"])
def test_selftest_passes_on_the_double_unless_it_has_a_fault(
    packaged, cuda_double, triton_python, fault
):
    packaged.env |= cuda_double | {"TUNEFLEET_PYTHON": triton_python}
    packaged.env |= {"TUNEFLEET_DOUBLE_FAULT": fault} if fault else {}
    flags = ["--devices", "cuda", "--timeout", 700]
    report = packaged.json("selftest", *flags, status=1 if fault else 0)
    (card,) = report["devices"]
    assert (card["backend"], report["ok"]) == ("cuda", not fault)
    assert all(check["ok"] for check in card["checks"]) == (not fault)
    assert [check["ok"] for check in card["checks"] if check["name"] == "triton"] == [not fault]


def test_our_libraries_share_no_symbol_with_this_systems(unpacked):
    def exported(files):
        rows = (line.split() for line in run("nm", "-DP", "--defined-only", *files).splitlines())
        return {row[0].partition("@")[0] for row in rows if len(row) > 2 and row[1] != "A"}

    def loaded_by(*files):
        return set(map(Path, re.findall(r"=> (/.*) \(", run("ldd", *files))))

    ours = [unpacked / "lib/libtunefleet.so.1", unpacked / "bin/tunefleet-worker"]
    ours += [each for each in loaded_by(*ours) if each.is_relative_to(unpacked)]
    theirs = exported(loaded_by(BIN_DIR / "tunefleet-server"))
    assert {"SSL_new", "__cxa_throw"} <= theirs
    assert exported(ours) & theirs <= {"stdout", "stderr"}  # Every program has a copy of glibc's.


def test_a_program_keeps_its_own_protobuf_grpc_and_openssl(packaged, unpacked, folder):
    kernel = packaged.submit(ScriptedJob(folder, "return 3;", [0]).file)["kernel_hash"]
    libraries = run("pkg-config", "--libs", "protobuf", "grpc++", "openssl").split()
    source = REPOSITORY / "tests/e2e/programs/own_libraries.cc"
    ours = [
        f"-I{unpacked}/include",
        f"-L{unpacked}/lib",
        f"-Wl,-rpath,{unpacked}/lib",
        "-ltunefleet",
    ]
    run("g++", "-std=c++20", "-c", source, ours[0], "-o", folder / "program.o")
    for order in ([*ours, *libraries], [*libraries, *ours]):
        run("g++", folder / "program.o", *order, "-o", folder / "program")
        assert run(folder / "program", kernel, env=packaged.env) == "3\n"


def test_python_keeps_its_own_protobuf_grpc_and_openssl(packaged, folder):
    kernel = packaged.submit(ScriptedJob(folder, "return 3;", [0]).file)["kernel_hash"]
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "site", WHEEL)
    script = f"""
import ctypes, os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)  # As TensorFlow does.
ctypes.CDLL("libprotobuf.so", ctypes.RTLD_GLOBAL)
import ssl, grpc, tunefleet
from google.protobuf.struct_pb2 import Value
assert "/site/" in tunefleet.__file__
print(tunefleet.get_best_config({kernel!r}, deadline_ms=60000).time_ms)
print(Value.FromString(Value(string_value="text").SerializeToString()).string_value)
grpc.secure_channel("unix:nothing", grpc.ssl_channel_credentials()).close()
ssl.create_default_context()
"""
    env = packaged.env | {"PYTHONPATH": str(folder / "site")}
    assert run(sys.executable, "-c", script, env=env, cwd=folder) == "3.0\ntext\n"


def test_kernels_get_the_nodes_runtimes_and_none_of_our_variables(packaged, folder):
    (folder / "probe.cc").write_text("""
#include <dlfcn.h>
#include <omp.h>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
static int IsNodes(void* function) {
  Dl_info found;
  return dladdr(function, &found) && !std::strstr(found.dli_fname, "tunefleet");
}
extern "C" void probe(int* out) {
  out[0] = IsNodes((void*)std::terminate);
  out[1] = IsNodes((void*)omp_get_num_threads);
  out[2] = !std::getenv("LD_LIBRARY_PATH") && !std::getenv("LD_PRELOAD");
  try { throw std::runtime_error("x"); } catch (const std::exception&) { out[3] = 1; }
}""")
    job = {
        "kernel": {"file": "probe.cc", "entry": "probe", "options": ["-fopenmp"]},
        "parameters": {"unused": [1]},
        "arguments": [{"name": "out", "type": "int32", "size": 4, "access": "write"}],
        "verify": {"expected": {"out": "ones.bin"}},
    }
    (folder / "ones.bin").write_bytes((1).to_bytes(4, "little") * 4)
    (folder / "job.json").write_text(json.dumps(job))
    packaged.env.pop("LD_LIBRARY_PATH", None)
    assert packaged.submit(folder / "job.json")["state"] == "succeeded"


@pytest.mark.parametrize("system", ["red_hat", "debian"])
def test_the_nodes_own_cas_are_trusted(python_node, folder, system):
    ca = Authority(folder / "ca")
    for file in ca.issue("server", "DNS:tune.test"):
        Path(shutil.copy(file, python_node.path("/etc"))).chmod(0o644)
    python_node.path("/etc/hosts").write_text("127.0.0.1 localhost tune.test\n")
    hashed = run("openssl", "x509", "-noout", "-hash", "-in", ca.cert).strip()
    places = {
        "red_hat": ["/etc/pki/tls/certs/ca-bundle.crt"],
        "debian": ["/etc/ssl/certs/ca-certificates.crt", f"/etc/ssl/certs/{hashed}.0"],
    }
    for place in map(python_node.path, places[system]):
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ca.cert, place)
    said = python_node.run(f""". 'my venv/bin/activate'
: >log
tunefleet-server --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0 --data-dir {system} \\
  --tls-cert /etc/server.pem --tls-key /etc/server.key --admin-token-file {system}.token 2>log &
until [[ $(<log) =~ listening\\ on\\ 127.0.0.1:([0-9]+) ]]; do kill -0 $!; sleep 0.1; done
export TUNEFLEET_SERVER=tune.test:${{BASH_REMATCH[1]}} TUNEFLEET_TOKEN_FILE={system}.token
tunectl jobs >&2
python -c 'import tunefleet
print(tunefleet.get_best_config("k", backend="host", deadline_ms=60000).note)'
""")
    assert "certificate" not in said
    assert '"k"' in said  # The server has said that it has none.
    for name in ("/etc/pki", "/etc/ssl"):
        shutil.rmtree(python_node.path(name), ignore_errors=True)


def test_debians_data_folder_opens_and_moves_to_a_later_postgresql(
    tunectl, packaged, unpacked, space, folder
):
    job = ScriptedJob(folder, "return 9 - x;", range(3))
    job_id = tunectl.submit(job.file)["id"]

    def stored(client):
        facts = [client.json("trials", job_id, "--samples"), client.best(job.file)]
        client.run("local", "stop")
        return facts

    before = stored(tunectl)
    assert stored(packaged) == before

    later = new_conda_environment(space / "later", "postgresql=18")
    packaged.env["TUNEFLEET_POSTGRES_BIN"] = str(later / "bin")
    assert "tunefleet-server --upgrade-postgres" in packaged.run("jobs", status=3).stderr
    run(unpacked / "bin/tunefleet-server", "--upgrade-postgres", env=packaged.env)
    home = packaged.home / "server/postgres/home"
    versions = [(home / each / "PG_VERSION").read_text() for each in ("cluster", "cluster-15")]
    assert versions == ["18\n", "15\n"]
    assert stored(packaged) == before
    job.change(range(4))
    assert packaged.submit(job.file)["id"] == job_id + 1

    # A dump of that later one restores, though the package's own cannot read it.
    source = f"host={home} user=tunefleet dbname=postgres"
    run(later / "bin/pg_dump", "--format=custom", "--file", folder / "dump", source)
    del packaged.env["TUNEFLEET_POSTGRES_BIN"]
    packaged.env["PATH"] = f"{later}/bin:{packaged.env['PATH']}"
    restore = ["--data-dir", folder / "new", "--restore", folder / "dump"]
    run(unpacked / "bin/tunefleet-server", *restore, env=packaged.env)
    assert (folder / "new/postgres/home/cluster/PG_VERSION").read_text() == "18\n"
