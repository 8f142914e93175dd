"""Runs tunefleet.triton.autotune beside triton.autotune, on 32 configs of a matrix product.

Use a Python that has Triton and NumPy, after scripts/build --tests. It exits with 1 if a goal is
missed. Triton times each config by two launches, not for its usual 125 ms, which is in its favour.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BIN_DIR = Path(os.environ.get("TUNEFLEET_BIN_DIR", REPOSITORY / "build/bin")).resolve()
LATER_PROCESSES = 15


def environment(folder: Path, on_double: bool) -> dict[str, str]:
    variables = {
        "TUNEFLEET_HOME": folder / "home",
        "TUNEFLEET_BIN_DIR": BIN_DIR,
        "TUNEFLEET_PYTHON": sys.executable,
        "TUNEFLEET_SERVER": "",
        "PYTHONPATH": f"{REPOSITORY}/client/python:{REPOSITORY}/tests/e2e/programs/triton",
    }
    if on_double:
        doubles = BIN_DIR.parent / "tests/doubles"
        variables |= {"LD_LIBRARY_PATH": doubles, "TRITON_LIBCUDA_PATH": doubles}
        variables |= {"TUNEFLEET_CUDA_LINEINFO": "1", "TUNEFLEET_DOUBLE_CALLS": os.devnull}
    return os.environ | {name: str(value) for name, value in variables.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--double", action="store_true", help="use the double of the driver")
    on_double = parser.parse_args().double
    compileall.compile_dir(REPOSITORY / "client/python/tunefleet", quiet=1)  # As pip would.
    with tempfile.TemporaryDirectory() as folder:
        env = environment(Path(folder), on_double)

        def run(tool: str, cache: str) -> dict[str, float]:
            argv = [sys.executable, "-Wignore", str(Path(__file__).with_name("product.py")), tool]
            own = env | {"TRITON_CACHE_DIR": f"{folder}/{cache}"}
            return dict(json.loads(subprocess.check_output(argv, env=own)))

        subprocess.run([BIN_DIR / "tunectl", "local", "start"], env=env, check=True)
        try:
            cold, first = run("cached", "theirs"), run("tunefleet", "ours")
            pairs = [
                (run("cached", "theirs"), run("tunefleet", "ours")) for _ in range(LATER_PROCESSES)
            ]
        finally:
            subprocess.run([BIN_DIR / "tunectl", "local", "stop"], env=env, check=False)

    def medians(name: str) -> list[float]:
        return [statistics.median(pair[side][name] for pair in pairs) for side in (0, 1)]

    cached, second = medians("first_s")
    their_us, our_us = medians("launch_us")
    rows: list[tuple[str, float, float, float]] = [
        ("first tuning (s)", cold["first_s"], first["first_s"], 1.6),
        ("second process, Triton without its disk cache (s)", cold["first_s"], second, 10),
        ("second process, Triton with it (s)", cached, second, 1),
        ("launch of a tuned key (µs)", their_us, our_us, 1),
    ]
    print(f"{'':52}{'Triton':>8}{'ours':>8}{'ratio':>8}{'goal':>6}")
    for name, theirs, ours, goal in rows:
        print(f"{name:52}{theirs:8.2f}{ours:8.2f}{theirs / ours:8.2f}{goal:6}")
    return int(any(theirs / ours < goal for _, theirs, ours, goal in rows))


if __name__ == "__main__":
    sys.exit(main())
