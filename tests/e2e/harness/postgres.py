"""A PostgreSQL that no server owns, as a site would run it."""

import contextlib
import itertools
import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness.processes import Daemon, wait_until


def _programs() -> Path:
    if chosen := os.environ.get("TUNEFLEET_POSTGRES_BIN"):
        return Path(chosen)
    if installed := list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return max(installed, key=lambda initdb: float(initdb.parts[-3])).parent
    on_path = shutil.which("initdb")
    assert on_path, "PostgreSQL is not installed; scripts/build installs it"
    return Path(on_path).parent


class Postgres:
    """Listens on a unix socket in `folder`, which any user must be able to reach.

    `wrapper` is a command that runs the one after it.
    """

    def __init__(self, folder: Path, wrapper: Sequence[str] = ()) -> None:
        self.folder = folder
        self._programs = _programs()
        self._names = (f"test{number}" for number in itertools.count())
        options: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._env = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
        initdb = ["-D", "data", "-U", "tunefleet", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(
            [self._programs / "initdb", *initdb],
            env=self._env,
            stdout=subprocess.DEVNULL,
            check=True,
            **options,
        )
        # The tests kill processes, never the machine, so nothing needs to reach the disk.
        settings = ["--listen_addresses=", "--dynamic_shared_memory_type=mmap", "--fsync=off"]
        self.daemon = Daemon(
            [*wrapper, self._programs / "postgres", "-D", "data", "-k", folder, *settings],
            self._env,
            folder / "postgres.log",
            **options,
        )
        self._await_ready()

    def new_database(self, options: str = "") -> str:
        """The URL of an empty database. `options` are those of CREATE DATABASE."""
        name = next(self._names)
        self.query(self._url("postgres"), f"CREATE DATABASE {name} {options}")
        return self._url(name)

    def query(self, url: str, sql: str) -> str:
        psql = [self._programs / "psql", "--no-psqlrc", "-qAt", "--dbname", url, "--command", sql]
        return subprocess.check_output(psql, env=self._env, text=True).strip()

    @contextlib.contextmanager
    def locked(self, url: str, table: str) -> Iterator[None]:
        """Nobody else can read or write the table meanwhile."""
        psql = [self._programs / "psql", "--no-psqlrc", "-qAt", "--dbname", url]
        pipe = subprocess.PIPE
        with subprocess.Popen(psql, env=self._env, stdin=pipe, stdout=pipe, text=True) as session:
            assert session.stdin
            assert session.stdout
            print(f"BEGIN; LOCK {table}; SELECT 1;", file=session.stdin, flush=True)
            assert session.stdout.readline()
            yield

    def start(self) -> None:
        """Starts it again, unless it is running."""
        if not self.daemon.running():
            self.daemon.start()
            self._await_ready()

    def stop(self) -> None:
        self.daemon.signal(signal.SIGINT)  # A fast shutdown.
        self.daemon.wait()

    def kill(self) -> None:
        """kill -9 of all its processes: the next start has to replay the log."""
        self.daemon.kill_tree()

    def _url(self, database: str) -> str:
        return f"postgresql://tunefleet@/{database}?host={self.folder}"

    def _await_ready(self) -> None:
        def ready() -> bool:
            assert self.daemon.running(), f"PostgreSQL did not start:\n{self.daemon.output()}"
            return "ready to accept connections" in self.daemon.output()

        wait_until(ready, "PostgreSQL is ready")
