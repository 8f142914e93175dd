"""Servers and agents as separate processes, each as if on a node of its own."""

import re
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from harness.cli import Tunectl
from harness.postgres import Postgres
from harness.processes import BIN_DIR, Daemon, environment_in, is_alive, wait_until
from harness.tap import Rewrite, Tap


class Server(Daemon):
    def await_address(self) -> str:
        def listening() -> re.Match[str] | None:
            assert self.running(), f"the server did not start:\n{self.output()}"
            return re.search(r"listening on (\S+)\s", self.output())

        self.address = wait_until(listening, "the server listens")[1]
        return self.address

    def start_again(self) -> None:
        self.start()
        self.await_address()


class Agent(Daemon):
    def workers(self) -> list[psutil.Process]:
        def is_worker(process: psutil.Process) -> bool:
            try:
                return Path(process.exe()).name == "tunefleet-worker"
            except psutil.Error:
                return False

        return [child for child in self.descendants() if is_alive(child) and is_worker(child)]


class Fleet:
    """Starts servers on one new database, and agents for them. `tunectl` calls the first server."""

    def __init__(self, folder: Path, postgres: Postgres) -> None:
        self.folder = folder
        self.postgres = postgres
        self.database_url = postgres.new_database()
        self.servers: list[Server] = []
        self.agents: list[Agent] = []
        self.taps: list[Tap] = []
        self.tunectl = Tunectl(folder, environment_in(folder / "client"))
        self.tunectl.env["TUNEFLEET_SERVER"] = f"unix:{folder}/server0.sock"

    def launch_server(
        self, *flags: object, listen: str | None = None, private: bool = False
    ) -> Server:
        """Does not wait for it. By default it has a unix socket, which a restart keeps."""
        node = self.folder / f"server{len(self.servers)}"
        listen = listen or f"unix:{node}.sock"
        store = ["--data-dir", node / "data"] if private else ["--database-url", self.database_url]
        argv = [BIN_DIR / "tunefleet-server", "--listen", listen, *store, *flags]
        self.servers.append(Server(argv, environment_in(node), node.with_suffix(".log")))
        return self.servers[-1]

    def start_server(
        self, *flags: object, listen: str | None = None, private: bool = False
    ) -> Server:
        server = self.launch_server(*flags, listen=listen, private=private)
        server.await_address()
        self.tunectl.env["TUNEFLEET_SERVER"] = self.servers[0].address
        return server

    def launch_agent(
        self,
        *flags: object,
        devices: str | None = "host",
        allow: str | None = "cpu,command",
        server: str | None = None,
        env: Mapping[str, str] | None = None,
        confined: bool = False,
    ) -> Agent:
        """Does not wait for it. `devices=None` offers all that the machine has.

        It is unconfined by default, since scripted kernels talk to their tests through files and
        process ids.
        """
        node = self.folder / f"agent{len(self.agents)}"
        servers = server or ",".join(each.address for each in self.servers)
        argv = [BIN_DIR / "tunefleet-agent", "--server", servers, *flags]
        argv += ["--devices", devices] if devices else []
        argv += ["--allow", allow] if allow else []
        argv += [] if confined else ["--unconfined"]
        agent = Agent(argv, environment_in(node) | dict(env or {}), node.with_suffix(".log"))
        self.agents.append(agent)
        return agent

    def start_agent(self, *flags: object, **options: Any) -> Agent:
        """As `launch_agent`, but returns once a server lists it."""
        known = self.agent_ids()
        agent = self.launch_agent(*flags, **options)

        def connected() -> set[str]:
            assert agent.running(), f"the agent did not start:\n{agent.output()}"
            return self.agent_ids() - known

        wait_until(connected, "the agent is connected")
        return agent

    def start_tap(self, rewrite: Rewrite | None = None) -> Tap:
        """In front of the first server, for `start_agent(server=tap.address)`."""
        socket = self.folder / f"tap{len(self.taps)}.sock"
        self.taps.append(Tap(socket, self.servers[0].address, rewrite))
        return self.taps[-1]

    def agent_ids(self) -> set[str]:
        return {agent["id"] for agent in self.tunectl.json("agents")}

    def close(self) -> None:
        """Fails if a server or an agent crashed, or does not stop cleanly."""
        daemons = [*self.agents, *self.servers]
        try:
            self.postgres.start()
            for daemon in daemons:
                # A test that ends one itself kills it, or checks its exit status.
                allowed = (0,) if daemon.running() else (0, 1, 2, 3, -signal.SIGKILL)
                status = daemon.stop()
                assert status in allowed, f"{daemon.log.stem} ended with {status}"
        finally:
            for daemon in daemons:
                daemon.kill_tree()
            for tap in self.taps:
                tap.close()
