"""Follows docs/tutorial.md as a newcomer does, from the step after installing."""

import re
from collections.abc import Mapping
from pathlib import Path

from harness.installed import run
from harness.processes import REPOSITORY

GUIDE = (REPOSITORY / "docs/tutorial.md").read_text()


def blocks(language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)


def follow_guide(folder: Path, prefix: Path, env: Mapping[str, str], budget: str = "") -> None:
    """Runs every command, with `env`'s tunectl. `budget` is added to the job that init drafts."""
    for name, text in re.findall(r"Save this as `(.*?)`.*?```\w+\n(.*?)```", GUIDE, re.DOTALL):
        (folder / name).write_text(text)
    env = {**env, "PREFIX": str(prefix)}
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks("console")), re.M)
    said = ""
    for command, shown in steps:
        said = run("bash", "-ec", f"exec 2>&1; {command}", env=env, cwd=folder)
        # What submit says depends on which configs win. The others differ only in numbers.
        for line in [] if command.startswith("tunectl submit") else shown.splitlines():
            assert pattern_of(line).search(said), f"{command} did not say {line!r}:\n{said}"
        if command.startswith("tunectl init"):
            job = folder / "job.yaml"
            assert job.read_text() == blocks("yaml")[0]
            job.write_text(job.read_text() + budget)
    assert "block " in said, "the guide ends with a lookup that finds a best"


def pattern_of(line: str) -> re.Pattern[str]:
    """Matches the line with any numbers, and any widths of columns."""
    return re.compile(" +".join(re.sub(r"\d+", r"\\d+", re.escape(word)) for word in line.split()))
