"""What a row has found, and how figures are written."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Line:
    """One line of the closing table."""

    work: str
    ours: str
    beside: str = ""
    result: str = ""
    goal: str = ""
    met: bool | None = None


@dataclass
class Findings:
    lines: list[Line] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def spread(figures: Iterable[float], digits: int = 2) -> str:
    """The median, then the range."""
    ordered = sorted(figures)
    text = f"{statistics.median(ordered):.{digits}f}"
    if len(ordered) > 1:
        text += f" ({ordered[0]:.{digits}f} to {ordered[-1]:.{digits}f})"
    return text


def shares(runs: list[dict[str, float]], scale: float = 1) -> str:
    """The median of each part, over runs."""
    return ", ".join(
        f"{part} {statistics.median(run[part] for run in runs) * scale:.2f}" for part in runs[0]
    )


def table(lines: list[Line]) -> str:
    verdicts = {True: "met", False: "MISSED", None: ""}
    rows = [["work", "Tunefleet", "beside", "result", "goal", ""]]
    rows += [[x.work, x.ours, x.beside, x.result, x.goal, verdicts[x.met]] for x in lines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
