"""What cpack and `cmake --install` make, away from the checkout. See scripts/check-deploy."""

import json
import os
import pty
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.installed import run
from harness.processes import BIN_DIR, REPOSITORY, environment_in, wait_until

pytestmark = pytest.mark.timeout(3600)

# The README's first job. $1 is the installation's prefix.
MAIN_JOB = """set -e
trap 'tunectl local stop >&2' EXIT
tunectl submit "$1/share/tunefleet/examples/gemm" --max-trials 3 >&2
tunectl best "$1/share/tunefleet/examples/gemm" --workload n=512 --json
"""


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "-B", folder, cwd=BIN_DIR.parent)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def unpacked(packages):
    (tarball,) = packages.glob("*.tar.gz")
    (prefix := packages / "unpacked").mkdir()
    run("tar", "-xf", tarball, "--strip-components=1", "-C", prefix)
    return prefix


def assert_main_job_runs(prefix, folder):
    env = environment_in(folder / "user") | {"PATH": f"{prefix}/bin:/usr/bin:/bin"}
    best = json.loads(run("sh", "-c", MAIN_JOB, "sh", prefix, env=env, cwd=folder))
    assert best["match"] == "exact"


def test_the_tarball(unpacked, folder):
    assert_main_job_runs(unpacked, folder)
    assert os.access(unpacked / "share/tunefleet/deploy/make-secrets.sh", os.X_OK)
    tracked = run("git", "ls-files", "deploy", cwd=REPOSITORY).split()
    shipped = {name for name in tracked if (unpacked / "share/tunefleet" / name).exists()}
    assert set(tracked) - shipped == set()


def test_the_deb_in_a_new_debian(packages, folder):
    """apt has to bring all that the job needs, from this machine's mirror."""
    assert os.geteuid() == 0, "only root can make the new system"
    (deb,) = packages.glob("*.deb")
    (folder / "job.sh").write_text(MAIN_JOB)
    sources = [Path("/etc/apt/sources.list"), Path("/etc/apt/sources.list.d/debian.sources")]
    hooks = [
        f"upload {deb} /tunefleet.deb",
        f"upload {folder}/job.sh /job.sh",
        'chroot "$1" apt-get install --yes --install-recommends /tunefleet.deb',
        'chroot "$1" useradd --create-home user',
        f'chroot "$1" runuser --login user --command "sh /job.sh /usr" >{folder}/best.json',
        'test -s "$1/usr/share/zsh/vendor-completions/_tunectl"',
        'chroot "$1" apt-get purge --yes tunefleet',
        '! find "$1/usr" -iname "*tunefleet*" -o -name "*tunectl*" | grep .',
    ]
    argv = ["mmdebstrap", "--mode=root", "--variant=apt", "--dpkgopt=force-unsafe-io", "--verbose"]
    argv += [f"--customize-hook={hook}" for hook in hooks]
    argv += ["", "/dev/null", *(each for each in sources if each.exists())]
    with (folder / "mmdebstrap.log").open("w") as log:
        subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=True)
    assert json.loads((folder / "best.json").read_text())["match"] == "exact"


def test_an_installed_clone(folder):
    """Of the last commit. With the checkout's objects in ccache, little is compiled."""
    clone, prefix = folder / "clone", folder / "prefix"
    run("git", "clone", f"file://{REPOSITORY}", clone)
    subprocess.run([clone / "scripts/build"], check=True)
    run("cmake", "--install", clone / "build", "--prefix", prefix)
    shutil.rmtree(clone)
    assert_main_job_runs(prefix, folder)


# What is typed, and what the shell has to offer.
COMPLETIONS = [
    ("tunectl sub", "submit"),
    ("tunectl --server local local sto", "stop"),
    ("tunectl submit --deta", "--detach"),
    ("tunectl local start --js", "--json"),
    ("tunectl submit --priority 1 my", "my_job.yaml"),
    ("tunectl status 3 --js", "--json"),
    ("tunectl completion f", "fish"),
]


@pytest.mark.parametrize(("typed", "offered"), COMPLETIONS)
def test_fish_completes(unpacked, folder, typed, offered):
    (folder / "my_job.yaml").touch()
    script = unpacked / "share/fish/vendor_completions.d/tunectl.fish"
    commands = f"source {script}; complete --do-complete '{typed}'"
    env = {"HOME": str(folder), "PATH": f"{unpacked}/bin:/usr/bin:/bin"}
    lines = run("fish", "--no-config", "-c", commands, env=env, cwd=folder).splitlines()
    assert [line.split("\t")[0] for line in lines] == [offered]


@pytest.mark.parametrize(("typed", "offered"), COMPLETIONS)
def test_zsh_completes(unpacked, folder, typed, offered):
    (folder / "my_job.yaml").touch()
    (folder / ".zshrc").write_text(
        f"fpath=({unpacked}/share/zsh/site-functions $fpath); autoload compinit; compinit -u\n"
        'tunectl() { echo "$@[-1]" >last; }; PS1=ready\n'
    )
    ours, theirs = pty.openpty()
    env = {"HOME": str(folder), "PATH": "/usr/bin:/bin", "TERM": "dumb"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        ["zsh", "-i"], env=env, cwd=folder, start_new_session=True, **streams
    ) as zsh:
        try:
            wait_until(
                lambda: select.select([ours], [], [], 0)[0] and b"ready" in os.read(ours, 65536),
                "zsh prompts",
            )
            os.write(ours, f"{typed}\t\n".encode())
            wait_until((folder / "last").exists, "the line has run")
            assert wait_until((folder / "last").read_text, "it is written").strip() == offered
        finally:
            zsh.kill()
            os.close(ours)
            os.close(theirs)
