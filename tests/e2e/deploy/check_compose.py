"""The compose files, as Docker Compose reads them. No engine is asked. See scripts/check-deploy."""

import json
import re
from pathlib import Path

import pytest

from harness.installed import run
from harness.rehearsal import DEPLOY, Part, Rehearsal, make_secrets

COMPOSE = DEPLOY / "compose"


@pytest.fixture
def services(folder):
    passwords = make_secrets(folder / "secrets") / "passwords.env"
    files = ["--file", COMPOSE / "compose.yaml", "--file", COMPOSE / "nvidia.yaml"]
    config = run("docker-compose", "--env-file", passwords, *files, "config", "--format", "json")
    return json.loads(config)["services"]


def test_what_they_name_exists(services, folder):
    for service in services.values():
        for volume in service["volumes"]:
            source = volume["source"].replace(f"{COMPOSE}/secrets", f"{folder}/secrets")
            assert volume["type"] != "bind" or Path(source).exists()
        if build := service.get("build"):
            assert (
                f" AS {build['target']}\n"
                in Path(build["context"], build["dockerfile"]).read_text()
            )
    provisioning = "".join(each.read_text() for each in DEPLOY.glob("grafana/provisioning/*/*"))
    wanted = set(re.findall(r"\$\{?(TUNEFLEET_\w+)", provisioning))
    assert wanted
    assert wanted <= services["grafana"]["environment"].keys()


def test_the_containers_commands_run_a_job(services, fleet):
    server, agent = services["server"], services["agent"]
    from_image = {"TUNEFLEET_WORKER_USER": "tunefleet-worker"}
    assert "TUNEFLEET_WORKER_USER=tunefleet-worker" in (DEPLOY / "Dockerfile").read_text()

    # The database starts as the image starts it.
    password = services["postgres"]["environment"]["VIEWS_PASSWORD"]
    psql = ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--dbname", fleet.database_url]
    run("env", f"VIEWS_PASSWORD={password}", *psql, "--file", COMPOSE / "grafana-role.sql")

    Rehearsal(fleet).run_a_job(
        Part(["tunefleet-server"], server["environment"], probes=["/metrics"]),
        Part(
            ["tunefleet-agent"], from_image | agent["environment"], agent["cap_add"], ["/metrics"]
        ),
    )
    readable = "SELECT count(*) FROM information_schema.views WHERE table_schema NOT IN "
    readable += "('pg_catalog', 'information_schema')"
    as_grafana = fleet.database_url.replace("//tunefleet@", "//grafana@")
    assert int(fleet.postgres.query(as_grafana, readable)) > 0
