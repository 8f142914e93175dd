"""The row that is all filling and comparing: one job with a large output, at three float types."""

import json
from pathlib import Path
from statistics import median

from beside import ours
from beside.findings import Findings, Line, spread
from beside.journal import Journal
from beside.settings import Settings

OUTPUT_BYTES = 128 << 20
ELEMENT_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2}
GOAL_RATIO = 1.5

# A copy, so it takes as long at each type. All configs but the baseline flip a last bit in every
# four bytes, so that no stretch equals the right output. The planted times keep sampling short.
KERNEL = """
float copy(void* y, const void* x, long words) {
  for (long i = 0; i < words; ++i) ((unsigned*)y)[i] = ((const unsigned*)x)[i] ^ (v > 0);
  return 8 - v;
}
"""


def tune_copy(bin_dir: Path, element: str) -> ours.Run:
    buffer = {"type": element, "size": OUTPUT_BYTES // ELEMENT_BYTES[element]}
    job = {
        "kernel": {"file": "copy.c", "entry": "copy"},
        "parameters": {"v": list(range(6))},
        "arguments": [
            {"name": "y", "access": "write", **buffer},
            {"name": "x", **buffer},
            {"name": "words", "type": "int64", "value": OUTPUT_BYTES // 4},
        ],
        "measure": {"timer": "returned"},
    }
    with ours.local_server(bin_dir) as server:
        (server.folder / "copy.c").write_text(KERNEL)
        (server.folder / "job.yaml").write_text(json.dumps(job))
        return server.submit(server.folder / "job.yaml")


def measure(settings: Settings, journal: Journal) -> Findings:
    seconds: dict[str, list[float]] = {element: [] for element in ELEMENT_BYTES}
    for pair in range(1, settings.pairs + 1):
        for element, times in seconds.items():
            run = journal.step(
                f"128 MiB of {element}, {pair}", tune_copy, settings.bin_dir, element
            )
            times.append(run["seconds"])
    findings = Findings()
    wide = seconds.pop("float32")
    for element, times in seconds.items():
        ratios = [short / long for short, long in zip(times, wide, strict=True)]
        findings.lines.append(
            Line(
                f"128 MiB of {element}",
                f"{spread(times)} s",
                f"float32: {spread(wide)} s",
                f"{spread(ratios)} times as long",
                goal=f"at most {GOAL_RATIO}",
                met=median(ratios) <= GOAL_RATIO,
            )
        )
    return findings
