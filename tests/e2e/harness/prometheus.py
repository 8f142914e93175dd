"""Reading /metrics directly, and through a real Prometheus."""

import contextlib
import http.client
import json
import re
import shutil
import subprocess
import urllib.parse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.processes import REPOSITORY, Daemon, wait_until

RULES = REPOSITORY / "deploy/prometheus"


def _program(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not installed; scripts/test installs the package prometheus"
    return path


def promtool(*arguments: object, text: str = "") -> None:
    argv = [_program("promtool"), *map(str, arguments)]
    ran = subprocess.run(argv, input=text, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def get(address: str, path: str) -> tuple[int, str]:
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def metrics_address(daemon: Daemon) -> str:
    def logged() -> re.Match[str] | None:
        assert daemon.running(), daemon.output()
        return re.search(r"metrics are at http://(\S+)/metrics", daemon.output())

    return wait_until(logged, "it serves metrics")[1]


def scrape(daemon: Daemon) -> dict[str, float]:
    """Our series, as they are spelled after "tunefleet_"."""
    page = get(metrics_address(daemon), "/metrics")[1]
    lines = re.findall(r"^tunefleet_(.*) (\S+)$", page, re.MULTILINE)
    return {series: float(value) for series, value in lines}


class Prometheus(Daemon):
    """Scrapes `daemons`, which are keyed by job name, several times a second."""

    def __init__(self, folder: Path, daemons: Mapping[str, Daemon]) -> None:
        jobs = [
            {"job_name": job, "static_configs": [{"targets": [metrics_address(daemon)]}]}
            for job, daemon in daemons.items()
        ]
        config = {
            "global": {"scrape_interval": "500ms"},
            "rule_files": [str(RULES / "alerts.yml")],
            "scrape_configs": jobs,
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        argv = [
            _program("prometheus"),
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/series",
            "--web.listen-address=127.0.0.1:0",
        ]
        super().__init__(argv, {}, folder / "prometheus.log")

        def port() -> int | None:
            assert self.running(), self.output()
            sockets = self.process.net_connections()
            return next((each.laddr.port for each in sockets if each.status == "LISTEN"), None)

        self.address = f"127.0.0.1:{wait_until(port, 'Prometheus listens')}"
        wait_until(lambda: get(self.address, "/-/ready")[0] == 200, "Prometheus is ready")

    def query(self, expression: str) -> list[dict[str, Any]]:
        path = "/api/v1/query?" + urllib.parse.urlencode({"query": expression})
        status, body = get(self.address, path)
        assert status == 200, f"{expression}: {body}"
        return json.loads(body)["data"]["result"]
