"""Runs the commands of a deployment as plain processes, with the deployment's own settings."""

import os
import re
import socket
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.fleet import Agent, Fleet, Server
from harness.installed import run
from harness.jobs import ScriptedJob, winner
from harness.processes import BIN_DIR, REPOSITORY, SETPRIV, environment_in, wait_until

DEPLOY = REPOSITORY / "deploy"
METRICS_VARIABLES = {
    "tunefleet-server": "TUNEFLEET_METRICS_LISTEN",
    "tunefleet-agent": "TUNEFLEET_AGENT_METRICS_LISTEN",
}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def make_secrets(folder: Path) -> Path:
    run(DEPLOY / "make-secrets.sh", folder, "localhost")
    return folder


@dataclass
class Part:
    """A container or a unit. Its secrets are under /etc/tunefleet."""

    argv: list[str]
    env: dict[str, str]
    capabilities: Sequence[str] = ()  # As "SETUID".
    probes: Sequence[str] = ()  # Paths on the port of its metrics.


class Rehearsal:
    """Only addresses, folders and the worker's user are changed, to suit this machine."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.secrets = make_secrets(fleet.folder / "secrets")
        self.port = free_port()

    def run_a_job(self, server: Part, agent: Part) -> None:
        folder, tunectl = self.fleet.folder, self.fleet.tunectl
        folder.chmod(0o711)
        self.fleet.servers.append(Server(*self._prepare(server, "server"), folder / "server.log"))
        self.fleet.servers[-1].await_address()
        self.fleet.agents.append(Agent(*self._prepare(agent, "agent"), folder / "agent.log"))
        tunectl.env |= {
            "TUNEFLEET_SERVER": f"localhost:{self.port}",
            "TUNEFLEET_TLS_CA": str(self.secrets / "agent/ca.crt"),
        }
        tunectl.run("agents", status=3)
        tunectl.env["TUNEFLEET_TOKEN_FILE"] = str(self.secrets / "server/admin.token")

        def connected() -> set[str]:
            assert self.fleet.agents[-1].running(), "the agent did not start"
            return self.fleet.agent_ids()

        wait_until(connected, "the agent is connected")
        token = self.secrets / "agent/agent.token"
        body = f'if (geteuid() == 0 || fopen("{token}", "r")) abort(); return 3 - x;'
        job = ScriptedJob(folder / "job", body, range(3))
        assert winner(tunectl.submit(job.file)) == {"x": 2}

        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for part, daemon in ((server, self.fleet.servers[-1]), (agent, self.fleet.agents[-1])):
            address = daemon.env[METRICS_VARIABLES[part.argv[0]]]
            for path in part.probes:
                with direct.open(f"http://{address}{path}") as reply:
                    assert reply.status == 200

    def _prepare(self, part: Part, name: str) -> tuple[list[object], dict[str, str]]:
        program = BIN_DIR / part.argv[0]
        known = {"TUNEFLEET_HOME", *re.findall(r"\[(TUNEFLEET_\w+)\]", run(program, "--help"))}
        assert {each for each in part.env if each.startswith("TUNEFLEET_")} <= known

        def moved(text: str) -> str:
            return text.replace("/etc/tunefleet", str(self.secrets))

        node = self.fleet.folder / name
        env = {key: moved(value) for key, value in part.env.items()}
        env |= environment_in(node)
        (node / "locks").chmod(0o1777)
        env[METRICS_VARIABLES[part.argv[0]]] = f"127.0.0.1:{free_port()}"
        if name == "server":
            env["TUNEFLEET_LISTEN"] = f"127.0.0.1:{self.port}"
            env["TUNEFLEET_DATABASE_URL"] = self.fleet.database_url
        else:
            assert env["TUNEFLEET_WORKER_USER"] == "tunefleet-worker"
            assert os.geteuid() == 0, "only root can run an agent that has a worker user"
            env["TUNEFLEET_WORKER_USER"] = "nobody"
            env["TUNEFLEET_SERVER"] = f"localhost:{self.port}"
            env |= {"TUNEFLEET_ALLOW": "cpu", "TUNEFLEET_DEVICES": "host"}
        bounds = ",".join(["-all", *(f"+{each.lower()}" for each in part.capabilities)])
        confined = [SETPRIV, "--no-new-privs", *([f"--bounding-set={bounds}"] * (name == "agent"))]
        return [*confined, program, *map(moved, part.argv[1:])], env
