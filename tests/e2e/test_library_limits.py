"""libtunefleet in a program whose driver or server hangs, or that is still being loaded."""

import re
import sys
from pathlib import Path

import pytest

from harness.certificates import Authority
from harness.fleet import Fleet
from harness.installed import run, skip_under_sanitizers
from harness.processes import BIN_DIR, REPOSITORY, environment_in, paused

LOOK_UP = """
import sys, tunefleet
for _ in range(2):
    print(tunefleet.get_best_config("kernel", backend=sys.argv[1]).note)
"""

# Runs in the initializer of a plug-in, so while the dynamic loader is locked.
PLUG_IN = """
#include <stdio.h>
#include <tunefleet/c.h>
__attribute__((constructor)) static void look_up(void) {
  tunefleet_query* query = tunefleet_query_new("kernel");
  tunefleet_query_set_backend(query, "cuda");
  puts(tunefleet_answer_note(tunefleet_get_best_config(query)));
}
"""


@pytest.fixture
def env(folder: Path) -> dict[str, str]:
    skip_under_sanitizers()
    paths = {"PYTHONPATH": REPOSITORY / "client/python", "TUNEFLEET_BIN_DIR": BIN_DIR}
    return environment_in(folder) | {name: str(path) for name, path in paths.items()}


def shared_library(path: Path, source: str, *flags: object) -> Path:
    path.with_name("source.c").write_text(source)
    run("gcc", "-shared", "-fPIC", path.with_name("source.c"), *flags, "-o", path)
    return path


def test_a_driver_that_hangs_is_given_up(env: dict[str, str], folder: Path) -> None:
    names = re.findall(r"F\((cl\w+)\)", (REPOSITORY / "platform/device/opencl_api.h").read_text())
    hangs = "".join(f"void {name}(void) {{ for (;;) pause(); }}\n" for name in names)
    shared_library(folder / "libOpenCL.so.1", "#include <unistd.h>\n" + hangs)
    env["LD_LIBRARY_PATH"] = str(folder)
    notes = run(sys.executable, "-c", LOOK_UP, "opencl", env=env)
    assert notes.count("the opencl driver has not answered") == 2


def test_a_lookup_may_load_a_driver_from_an_initializer(env: dict[str, str], folder: Path) -> None:
    library = next(BIN_DIR.parent.rglob("libtunefleet.so"))
    include = f"-I{REPOSITORY}/client/lib/include"
    plug_in = shared_library(
        folder / "plug_in.so", PLUG_IN, include, library, f"-Wl,-rpath,{library.parent}"
    )
    note = run(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{plug_in}')", env=env)
    assert "has no cuda device" in note


def test_a_handshake_ends_at_the_deadline(env: dict[str, str], fleet: Fleet) -> None:
    ca = Authority(fleet.folder / "site")
    server = fleet.start_server(*ca.issue("server").flags(), listen="127.0.0.1:0")
    env |= {"TUNEFLEET_SERVER": server.address, "TUNEFLEET_TLS_CA": str(ca.cert)}
    with paused([server.process]):
        assert run(sys.executable, "-c", LOOK_UP, "host", env=env).count("in time") == 2
