"""A root file system with glibc 2.28, a shell, compilers, PoCL and Python, and nothing else."""

import os
import shutil
import subprocess
from pathlib import Path

from harness.cli import COMMAND_TIMEOUT_S

USER_ID = 1234

# $1 is the root and $2 the software. The mounts and all processes end with this shell.
ENTER = """set -e
root=$1 software=$2 user=$3
shift 3
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
mount --bind -o ro "$software" "$root$software"
chroot --userspec="$user:$user" --groups="$user" "$root" /usr/bin/env -i "$@"
"""


class BareNode:
    """`software` is a conda environment. Of its libraries, the node's loader finds none by name:
    so there is no libstdc++, OpenSSL, OpenCL loader, CUDA, PostgreSQL, time zone or locale."""

    def __init__(self, root: Path, software: Path) -> None:
        assert os.geteuid() == 0, "only root can enter another root file system"
        self.root = root
        self.software = software
        for name in ("bin", "dev", "etc/OpenCL", "home/user", "proc", "root", "sys", "tmp", "usr"):
            (root / name).mkdir(parents=True)
        self.path(software).mkdir(parents=True)
        root.chmod(0o755)
        (root / "tmp").chmod(0o1777)
        os.chown(root / "home/user", USER_ID, USER_ID)
        (root / "home/admin").mkdir(mode=0o700)

        shutil.copytree(software / "x86_64-conda-linux-gnu/sysroot/lib64", root / "lib64")
        shutil.copy(software / "lib/libgcc_s.so.1", root / "lib64")
        (root / "usr/bin").symlink_to(software / "bin")
        (root / "bin/sh").symlink_to(software / "bin/bash")
        shutil.copytree(software / "etc/OpenCL/vendors", root / "etc/OpenCL/vendors")
        (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
        (root / "etc/passwd").write_text(
            "root:x:0:0::/home/admin:/bin/sh\n"
            "nobody:x:65534:65534::/:/bin/false\n"
            f"user:x:{USER_ID}:{USER_ID}::/home/user:/bin/sh\n"
        )

    def path(self, inside: Path | str) -> Path:
        return self.root / Path(inside).relative_to("/")

    def unpack(self, tarball: Path, inside: str) -> None:
        self.path(inside).mkdir()
        tar = ["tar", "-xf", tarball, "--strip-components=1", "-C", self.path(inside)]
        subprocess.run(tar, check=True)

    def run(self, script: str, as_root: bool = False) -> str:
        """The output of a shell script that must succeed. It starts in the user's home folder."""
        home = "/home/admin" if as_root else "/home/user"
        argv = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", ENTER, "sh"]
        argv += [self.root, self.software, "0" if as_root else str(USER_ID)]
        argv += [f"HOME={home}", "PATH=/usr/bin", "bash", "-ec", f"cd\n{script}"]
        done = subprocess.run(
            argv, capture_output=True, text=True, timeout=COMMAND_TIMEOUT_S, check=False
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout
