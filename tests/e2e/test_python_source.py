"""The Python package as pip installs it from a git URL: without the programs."""

import os
import re
import shutil
import sys

from harness.installed import run
from harness.processes import BIN_DIR, REPOSITORY

SCRIPT = """
import tunefleet
try:
    print(tunefleet.kernel_hash("job.yaml"))
except tunefleet.Error as error:
    print(error)
"""


def test_it_says_what_to_run_and_then_works(folder):
    origin = folder / "origin"
    shutil.copytree(REPOSITORY / "client/python", origin / "client/python")
    # In this repository the programs have been built already.
    (origin / "scripts").mkdir()
    (origin / "scripts/build").write_text(f'#!/bin/sh\nln -s {BIN_DIR.parent} "${{0%/*}}/../build"')
    (origin / "scripts/build").chmod(0o755)
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "--message=All"]):
        run(*git, *command)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--target", folder]
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        *offline,
        f"git+file://{origin}#subdirectory=client/python",
    )

    (folder / "k.c").write_text("void k(void) {}")
    (folder / "job.yaml").write_text("kernel: {file: k.c, entry: k}\nparameters: {x: [1]}")
    (folder / "script.py").write_text(SCRIPT)
    env = {"HOME": str(folder), "PATH": str(folder)}
    said = run(sys.executable, "script.py", env=env, cwd=folder)
    build, _ = re.findall(r"^  (git clone .*)", said, re.MULTILINE)
    env["PATH"] = os.environ["PATH"]
    assert (
        run("sh", "-c", f"{build} && {sys.executable} script.py", env=env, cwd=folder)[:3] == "k1:"
    )
