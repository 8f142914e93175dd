"""libtunefleet and `tunectl export`, in programs that are built against the installed package."""

import json
import re
import shutil
import socket
from pathlib import Path

import pytest

from harness.cli import Tunectl
from harness.fleet import Fleet
from harness.installed import Installed, run
from harness.jobs import ScriptedJob
from harness.processes import CASES, EXAMPLES, paused, wait_until

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="module")
def installed(tmp_path_factory: pytest.TempPathFactory) -> Installed:
    return Installed(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="module")
def lookup(installed: Installed) -> Path:
    return installed.build_with_pkg_config("gcc", "-std=c99", PROGRAMS / "lookup.c")


def planted(folder: Path) -> Path:
    """The case of that name, with times that it states rather than takes."""
    copy = Path(shutil.copytree(CASES / "planted", folder / "planted"))
    (copy / "wait.c").write_text(
        "float wait_for(int* out, int n) {\n"
        "  *out = n;\n"
        "  return 1 + __builtin_abs(tile - (n < 1000 ? 4 : 16)) + !unroll;\n"
        "}\n"
    )
    with (copy / "job.yaml").open("a") as job:
        job.write("measure: {timer: returned}\n")
    return copy / "job.yaml"


def test_an_application_gets_tuned_by_missing_and_outlives_the_server(
    installed: Installed, service: Tunectl, fleet: Fleet
) -> None:
    project = installed.build_with_cmake(EXAMPLES / "application")

    def start(n: int, **env: str) -> dict[str, str]:
        lines = run(project / "build/transpose", n, env=service.env | env).splitlines()
        said = dict(line.split(": ", 1) for line in lines)
        assert said["result"] == "right"
        return said

    def start_until_answered(n: int) -> dict[str, str]:
        """On a crowded machine a healthy server can miss the deadline too."""
        return wait_until(
            lambda: said if "in time" not in (said := start(n)).get("note", "") else None,
            "the server answers in time",
        )

    # So that the timings cannot make the first best suit n=100, or the second equal the default.
    job = project / "job.yaml"
    text = re.sub(r"baseline: .*\n", "", job.read_text()).replace("[1, 8]", "[2, 8]")
    job.write_text(text.replace("n % tile == 0", "tile == (8 if n % 8 == 0 else 2)"))
    service.submit(job)
    first = start_until_answered(100)
    assert (first["source"], first["config"]) == ("default", "block=16, tile=1")

    def is_tuned() -> bool:
        return service.run("best", job, "--workload=n=100", "--browsing", status=None).stdout != ""

    wait_until(is_tuned, "the miss has been tuned")
    tuned = start_until_answered(100)
    assert (tuned["source"], tuned["match"]) == ("server", "exact")
    assert tuned["config"].endswith("tile=2")
    assert len(service.json("jobs")) == 2

    (server,) = fleet.servers
    with paused([server.process]):
        frozen = start(100)
    assert (frozen["source"], frozen["config"]) == ("cache", tuned["config"])
    assert "did not answer in time" in frozen["note"]
    server.stop()
    assert start(100)["source"] == "cache"
    assert start(33)["source"] == "default"
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{refusing.getsockname()[1]}"
        assert start(100, TUNEFLEET_SERVER=address)["source"] == "cache"

    # The hash follows the kernel, so the old one's config is not used for the new one.
    with (project / "transpose.cl").open("a") as kernel:
        kernel.write("// changed\n")
    run("cmake", "--build", project / "build")
    assert start(100)["source"] == "default"


def test_the_server_and_its_exports_give_the_same_answers(
    host: Tunectl, folder: Path, lookup: Path
) -> None:
    job = planted(folder)
    kernel = host.submit(job)["kernel_hash"]
    host.run("export", "--output", "bests.json")
    assert host.json("export", job, kernel) == json.loads((folder / "bests.json").read_text())
    offline = {"TUNEFLEET_SERVER": "", "TUNEFLEET_BESTS": str(folder / "bests.json")}
    for source, env in {"server": host.env, "file": host.env | offline}.items():
        assert {
            n: run(lookup, kernel, n, env=env).strip() for n in (64, 128, 32768, 65540, 65537)
        } == {
            64: f"4 {source} exact",
            128: f"4 {source} nearest_workload",
            32768: f"16 {source} nearest_workload",
            65540: f"4 {source} nearest_workload",
            65537: "1 default none",
        }

    host.run("export", job, "--output=sizes.h")
    (folder / "sizes.c").write_text("""#include <stdio.h>
#include <stdlib.h>
#include "sizes.h"
int main(int count, char** sizes) {
  for (int i = 1; i < count; ++i) {
    const struct tunefleet_wait_for_workload size = {.n = atoll(sizes[i])};
    const struct tunefleet_wait_for_config* config = tunefleet_config_of_wait_for(NULL, size);
    printf("%lld ", config ? config->tile : 0);
  }
}
""")
    run("gcc", "sizes.c", "-o", "sizes", cwd=folder)
    assert run(folder / "sizes", 64, 128, 32768, 65540, 65537).split() == ["4", "4", "16", "4", "0"]

    host.run("export", job, "--workload=n=65537", "--format=header", status=1)
    host.run("export", "no_such_job", status=1)
    host.run("export", job, "--workload=n=65536", "--output=tuned.h")
    (folder / "main.c").write_text('#include "tuned.h"\nint main(void) { return tile - 16; }\n')
    run("gcc", "main.c", "-o", "main", cwd=folder)
    run(folder / "main")


def test_the_local_servers_bests_are_there_while_it_is_stopped(
    tunectl: Tunectl, folder: Path, lookup: Path
) -> None:
    job = planted(folder)
    kernel = tunectl.submit(job)["kernel_hash"]
    assert run(lookup, kernel, 64, env=tunectl.env) == "4 server exact\n"
    tunectl.run("revoke", job, "--workload=n=64")
    tunectl.run("local", "stop")
    assert run(lookup, kernel, 65536, env=tunectl.env) == "16 cache exact\n"
    assert run(lookup, "wait_for", 64, env=tunectl.env) == "16 cache nearest_workload\n"
    assert not tunectl.json("local", "status", status=None)["running"]


def test_a_fortran_programs_runs_guide_a_search_but_are_no_best(
    installed: Installed, host: Tunectl, folder: Path
) -> None:
    module = installed.prefix / "include/tunefleet/tunefleet.f90"
    program = installed.build_with_pkg_config(
        "gfortran", "-std=f2008", module, PROGRAMS / "online.f90"
    )
    job = ScriptedJob(folder / "job", "return x == 27 ? 1 : 2;", range(40), baseline={"x": 0})
    job.change(search={"strategy": "auto", "max_trials": 3})
    assert run(program, host.json("hash", job.file)["kernel_hash"], env=host.env) == "27\n"
    host.run("best", job.file, status=1)
    (result,) = host.submit(job.file)["results"]
    assert result["config"] == {"x": 27}


def test_the_library_its_header_and_its_fortran_module_agree(installed: Installed) -> None:
    include = installed.prefix / "include/tunefleet"
    (library,) = installed.prefix.rglob("libtunefleet.so")
    exported = set(re.findall(r" [^A] (\w+)", run("nm", "-D", "--defined-only", library)))

    def functions(text: str) -> dict[str, int]:
        """With the number of their parameters."""
        found = re.findall(r"(tunefleet_\w+) ?\(([^()]*)\)(?:;| bind)", text)
        return {name: 0 if names in ("", "void") else names.count(",") + 1 for name, names in found}

    header = re.sub(r"/\*.*?\*/", "", (include / "c.h").read_text(), flags=re.S)
    module = (include / "tunefleet.f90").read_text()
    assert exported == functions(header).keys()
    assert functions(module) == functions(header)
    constants = r"TUNEFLEET_\w+ = \d+"
    assert re.findall(constants, module) == re.findall(constants, header)


def test_the_cpp_headers_need_only_cpp17(installed: Installed) -> None:
    header = installed.prefix / "include/tunefleet/online_tuner.h"
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
    run("clang++-19", *flags, *installed.pkg_config("--cflags"), "-fsyntax-only", "-xc++", header)
