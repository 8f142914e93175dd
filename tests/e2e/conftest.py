"""The fixtures. Each ends the processes and removes the files that it made."""

import os
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import pytest

from harness.cli import Tunectl
from harness.fleet import Fleet
from harness.installed import skip_under_sanitizers
from harness.postgres import Postgres
from harness.processes import BIN_DIR, environment_in

LOG_TAIL_BYTES = 6000


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--chaos-faults", type=int, default=12, help="faults in the chaos test")
    parser.addoption("--queued-jobs", type=int, default=8, help="in the test of a folder of jobs")
    parser.addoption("--chaos-seed", type=int, default=1, help="chooses the faults")
    parser.addoption("--data-mib", type=int, default=192, help="the size of the large data file")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Function,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Shows the end of every log in a failed test's folder."""
    report = yield
    folder = (item.funcargs or {}).get("folder")
    if report.failed and isinstance(folder, Path):
        for log in sorted(folder.rglob("*.log")):
            if tail := log.read_bytes()[-LOG_TAIL_BYTES:].decode(errors="replace"):
                report.sections.append((str(log.relative_to(folder)), tail))
    return report


def _scratch_space() -> str:
    """Memory if it has room: on some disks, removing a database takes longer than the tests."""
    memory = Path("/dev/shm")
    roomy = memory.is_dir() and shutil.disk_usage(memory).free > 8 << 30
    return str(memory) if roomy and not os.statvfs(memory).f_flag & os.ST_NOEXEC else "/tmp"


def _short_folder() -> Iterator[Path]:
    # Not pytest's own: its paths are too long for a socket, and closed to PostgreSQL's user.
    path = Path(tempfile.mkdtemp(prefix="tunefleet-test-", dir=_scratch_space()))
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def folder() -> Iterator[Path]:
    """An empty folder. tunectl runs in it."""
    yield from _short_folder()


@pytest.fixture
def tunectl(folder: Path) -> Iterator[Tunectl]:
    """tunectl with a home of its own, so its local server starts on first use."""
    client = Tunectl(folder, environment_in(folder / "local"))
    yield client
    client.env.pop("TUNEFLEET_SERVER", None)
    client.run("local", "stop", status=None)


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    for path in _short_folder():
        server = Postgres(path)
        yield server
        server.stop()


@pytest.fixture
def fleet(folder: Path, postgres: Postgres) -> Iterator[Fleet]:
    """An empty database, on which the test starts servers and agents."""
    fleet = Fleet(folder, postgres)
    yield fleet
    fleet.close()


@pytest.fixture
def service(fleet: Fleet) -> Tunectl:
    """tunectl for a new server, with one agent that offers every device of the machine's CPU."""
    fleet.start_server()
    fleet.start_agent(devices="cpu")
    return fleet.tunectl


@pytest.fixture
def host(fleet: Fleet) -> Tunectl:
    """As `service`, for host code alone."""
    fleet.start_server()
    fleet.start_agent()
    return fleet.tunectl


@pytest.fixture
def use(monkeypatch: pytest.MonkeyPatch) -> Callable[[Tunectl], None]:
    """Gives this process the environment and the folder of a tunectl."""
    skip_under_sanitizers()

    def adopt(tunectl: Tunectl) -> None:
        for name in os.environ.keys() - tunectl.env.keys():
            monkeypatch.delenv(name)
        for name, value in (tunectl.env | {"TUNEFLEET_BIN_DIR": str(BIN_DIR)}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tunectl.folder)

    return adopt


@pytest.fixture(scope="session")
def rocm() -> Path:
    """An installation of ROCm 6.3, with the real hiprtc."""
    if not os.environ.get("TUNEFLEET_DOUBLE_ROCM"):
        pytest.skip(
            "TUNEFLEET_DOUBLE_ROCM names no ROCm; scripts/test installs one with micromamba"
        )
    return Path(os.environ["TUNEFLEET_DOUBLE_ROCM"])


@pytest.fixture(scope="session")
def hip_double(rocm: Path) -> dict[str, str]:
    """The environment in which a program takes the double for the HIP runtime."""
    double = BIN_DIR.parent / "tests/doubles/hip"
    if not (double / "lib/libamdhip64.so").exists():
        pytest.skip("the double of HIP is built only with HIP's headers and the CUDA toolkit")
    return {"ROCM_PATH": str(double), "TUNEFLEET_DOUBLE_ROCM": str(rocm)}


@pytest.fixture(scope="session")
def triton_python() -> str:
    """A Python with Triton. The tests' own has none, or every card would be offered once more."""
    if not os.environ.get("TUNEFLEET_TEST_TRITON"):
        pytest.skip("TUNEFLEET_TEST_TRITON names no Python with Triton; scripts/test installs one")
    return os.environ["TUNEFLEET_TEST_TRITON"]


@pytest.fixture(scope="session")
def cuda_double() -> dict[str, str]:
    """The environment in which a program takes the doubles for the CUDA driver and NVML."""
    doubles = BIN_DIR.parent / "tests/doubles"
    if not (doubles / "libcuda.so.1").exists():
        pytest.skip(f"{doubles} has no libcuda.so.1: it is built only with the CUDA toolkit")
    return {
        "LD_LIBRARY_PATH": str(doubles),
        "TUNEFLEET_CUDA_LINEINFO": "1",
        "CUDA_VISIBLE_DEVICES": "0",
    }
