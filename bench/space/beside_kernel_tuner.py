"""Counts T1 spaces with Tunefleet and with Kernel Tuner, in one run.

    beside_kernel_tuner.py build/bin/space_bench T1_FILE...

Needs `pip install kernel-tuner`. Each time is the median of seven, in CPU seconds inside the
process, from the parsed file to the count.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from kernel_tuner.searchspace import Searchspace  # type: ignore[import-not-found, unused-ignore]


def kernel_tuner(path: Path) -> tuple[int, float]:
    space = json.loads(path.read_text())["ConfigurationSpace"]
    # T1 writes each list of values as a Python expression.
    parameters = {each["Name"]: eval(each["Values"]) for each in space["TuningParameters"]}
    constraints = [each["Expression"] for each in space["Conditions"]]
    seconds = []
    for _ in range(7):
        start = time.process_time()
        size = Searchspace(parameters, list(constraints), max_threads=2**31).size
        seconds.append(time.process_time() - start)
    return size, statistics.median(seconds)


def main() -> None:
    program, *files = sys.argv[1:]
    print("| space | Cartesian | valid | Tunefleet | Kernel Tuner | ratio |")
    print("| --- " * 6 + "|")
    for line in subprocess.check_output([program, *files], text=True).splitlines():
        name, cartesian, valid, ours = line.split("\t")
        size, theirs = kernel_tuner(Path(name))
        if size != int(valid):
            sys.exit(f"{name}: Tunefleet counts {valid} and Kernel Tuner {size}")
        print(
            f"| {Path(name).stem} | {int(cartesian):,} | {size:,} | {float(ours) * 1e3:.1f} ms "
            f"| {theirs * 1e3:.0f} ms | {theirs / float(ours):.0f} |"
        )


if __name__ == "__main__":
    main()
