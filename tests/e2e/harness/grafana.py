"""The dashboards, and as much of Grafana as it takes to run their queries."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from harness.processes import REPOSITORY

FOLDER = REPOSITORY / "deploy/grafana"
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in FOLDER.glob("dashboards/*.json")}

Rows = list[dict[str, Any]]


def targets(dashboard: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each query, with its panel."""
    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            yield panel, target


def fill_sql(sql: str, values: Mapping[str, str]) -> str:
    """Fails on a variable that would not reach the database as a string."""
    variable = r"\$\{(\w+):sqlstring\}"
    assert not re.search(r"\$|\[\[", re.sub(variable, "", sql)), sql

    def quoted(match: re.Match[str]) -> str:
        return "'" + values[match[1]].replace("'", "''").replace('"', '\\"') + "'"

    return re.sub(variable, quoted, sql)


def fill_promql(expression: str, dashboard: dict[str, Any]) -> str:
    """With "All" chosen, over a range that holds the whole test."""
    for variable in dashboard["templating"]["list"]:
        expression = expression.replace(f"${variable['name']}", variable["allValue"])
    return re.sub(r"\$__(rate_interval|range)\b", "30m", expression)


def default_values(dashboard: dict[str, Any], run: Callable[[str], Rows]) -> dict[str, str]:
    """The first choice of each SQL variable, or "" if it has none."""
    values: dict[str, str] = {}
    for variable in dashboard["templating"]["list"]:
        if variable["datasource"]["type"] != "prometheus":
            choices = run(fill_sql(variable["query"], values))
            assert all(choice["__text"] for choice in choices)
            values[variable["name"]] = choices[0]["__value"] if choices else ""
    return values
