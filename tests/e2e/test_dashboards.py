"""The Grafana dashboards and the alert rules."""

import enum
import json
import math
import re
import subprocess
import sys
import typing

import pytest
import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.cog.runtime import panelcfg_config
from grafana_foundation_sdk.models import units
from grafana_foundation_sdk.models.dashboard import Dashboard

from harness.grafana import DASHBOARDS, FOLDER, default_values, fill_promql, fill_sql, targets
from harness.jobs import ScriptedJob
from harness.processes import REPOSITORY, wait_until
from harness.prometheus import RULES, Prometheus, promtool, scrape
from harness.views import Reader

ANY_PORT = "127.0.0.1:0"
AWKWARD = 'it\'s "$__timeFrom()"; --'


def alert_rules():
    groups = yaml.safe_load((RULES / "alerts.yml").read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]


def test_each_alert_has_a_passing_test_in_which_it_fires():
    promtool("check", "config", RULES / "prometheus.yml")
    promtool("test", "rules", RULES / "alerts_test.yml")
    tests = yaml.safe_load((RULES / "alerts_test.yml").read_text())["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    names = {rule["alert"] for rule in alert_rules()}
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == names
    assert {check["alertname"] for check in checks if not check["exp_alerts"]} == names
    manual = (REPOSITORY / "docs/watching.md").read_text()
    assert set(re.findall(r"`(Tunefleet[A-Z]\w+)`", manual)) == names


def test_the_json_is_what_its_source_makes(folder):
    command = [sys.executable, "-B", "-m", "dashboards", folder]
    subprocess.run(command, cwd=REPOSITORY / "scripts", check=True)
    made = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    assert made == DASHBOARDS, "run scripts/make-dashboards"


def assert_words_are_known(model):
    """The SDK reads any string into a field whose type is an enum."""
    if isinstance(model, list):
        for element in model:
            assert_words_are_known(element)
    elif hasattr(model, "to_json"):
        for name, hint in typing.get_type_hints(type(model)).items():
            value = getattr(model, name)
            for kind in (hint, *typing.get_args(hint)):
                if isinstance(kind, enum.EnumMeta) and value is not None:
                    kind(value)
            assert_words_are_known(value)


def check_against_sdk(dashboard):
    register_default_plugins()
    model = Dashboard.from_json(dashboard)
    # The SDK drops the keys that it does not know, and adds those that are required.
    assert json.loads(json.dumps(model, cls=JSONEncoder)) == dashboard
    assert_words_are_known(model)
    known_units = {value for value in vars(units).values() if isinstance(value, str)}
    for unit in re.findall(
        r'"unit": "(.*?)"|"id": "unit", "value": "(.*?)"', json.dumps(dashboard)
    ):
        assert "".join(unit) in known_units or "".join(unit).startswith("suffix:")
    for panel, _ in targets(dashboard):
        plugin = panelcfg_config(panel["type"])
        assert plugin, panel["type"]
        for override in panel["fieldConfig"]["overrides"]:
            for setting in override["properties"]:
                if (key := setting["id"].removeprefix("custom.")) != setting["id"]:
                    custom = plugin.field_config_from_json_hook({key: setting["value"]})
                    assert key in custom.to_json()
                    assert_words_are_known(custom)


@pytest.mark.parametrize("name", ["fleet", "job", "bests"])
def test_the_json_fits_grafanas_sdk(name):
    check_against_sdk(DASHBOARDS[name])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"gridPos"', '"gridpos"'),
        ('"xField"', '"x_field"'),
        ('"stepAfter"', '"stairs"'),
        ('"trend"', '"trends"'),
        ('"percentunit"', '"percents"'),
        ('"custom.width"', '"custom.wide"'),
    ],
)
def test_the_sdk_check_notices_a_mistake(right, wrong):
    with pytest.raises((AssertionError, ValueError)):
        check_against_sdk(json.loads(json.dumps(DASHBOARDS["job"]).replace(right, wrong)))


def test_data_sources_and_links_lead_somewhere():
    provisioned = yaml.safe_load((FOLDER / "provisioning/datasources/tunefleet.yml").read_text())
    sources = [{"type": each["type"], "uid": each["uid"]} for each in provisioned["datasources"]]
    variables = {
        dashboard["uid"]: {variable["name"] for variable in dashboard["templating"]["list"]}
        for dashboard in DASHBOARDS.values()
    }
    for dashboard in DASHBOARDS.values():
        assert all(target["datasource"] in sources for _, target in targets(dashboard))
        assert all(each["datasource"] in sources for each in dashboard["templating"]["list"])
        links = re.findall(r'"/d/([\w-]+)\?(.*?)"', json.dumps(dashboard))
        assert links
        for uid, query in links:
            assert set(re.findall(r"var-(\w+)=", query)) <= variables[uid]


def sql_panels(reader, name, values):
    for panel, target in targets(DASHBOARDS[name]):
        if "rawSql" in target:
            yield panel, reader.rows(fill_sql(target["rawSql"], values))


def assert_has_data(panel, rows):
    assert rows, panel["title"]
    for column in rows[0]:
        may_be_empty = (panel["title"], column) == ("Worth tuning next", "Job")  # tune_on_miss
        assert may_be_empty or any(row[column] is not None for row in rows), (
            panel["title"],
            column,
        )
    styled = {override["matcher"]["options"] for override in panel["fieldConfig"]["overrides"]}
    if panel["type"] in ("table", "trend"):
        assert styled <= rows[0].keys(), panel["title"]
    if panel["type"] == "trend":
        along = [row[panel["options"]["xField"]] for row in rows]
        assert along == sorted(set(along))
    for transformation in panel.get("transformations", []):
        assert set(transformation["options"].values()) <= rows[0].keys()


def test_every_query_has_data_after_a_job(fleet, folder, request):
    server = fleet.start_server("--metrics-listen", ANY_PORT)
    reader = Reader(fleet)
    for name, dashboard in DASHBOARDS.items():  # A new service shows no errors.
        list(sql_panels(reader, name, default_values(dashboard, reader.rows)))
    agent = fleet.start_agent("--metrics-listen", ANY_PORT)
    prometheus = Prometheus(folder, {"tunefleet-server": server, "tunefleet-agent": agent})
    request.addfinalizer(prometheus.kill)
    wait_until(lambda: prometheus.query("sum(up) == 2"), "both are scraped")

    job = ScriptedJob(
        folder,
        "if (x == 2) *out = 8; if (x == 3) abort(); return 9 - x + noise() / 100;",
        range(6),
        name=AWKWARD,
        workloads={"n": [64, 128], "label": [AWKWARD]},
        metrics={"rate": "n / time_ms"},
        objective={"maximize": "rate"},
    )
    kernel = fleet.tunectl.submit(job.file)["kernel_hash"]
    assert fleet.tunectl.best(kernel, n=64, label=AWKWARD)["match"] == "exact"
    assert fleet.tunectl.best(kernel, n=100, label=AWKWARD)["match"] == "nearest_workload"
    wait_until(lambda: reader.rows("SELECT FROM tunefleet_v1.misses"), "the miss is stored")
    wait_until(lambda: prometheus.query("sum(tunefleet_lookups_total) == 2"), "lookups are scraped")
    finals = scrape(agent)['agent_timing_seconds_count{work="final"}']
    caught_up = f'tunefleet_agent_timing_seconds_count{{work="final"}} == {finals}'
    wait_until(lambda: prometheus.query(caught_up), "the finals are scraped")

    for name, dashboard in DASHBOARDS.items():
        values = default_values(dashboard, reader.rows)
        assert all(values.values()), values
        for panel, rows in sql_panels(reader, name, values):
            assert_has_data(panel, rows)

    fleet_board = DASHBOARDS["fleet"]
    (variable,) = fleet_board["templating"]["list"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    assert prometheus.query(metric)[0]["metric"][label]
    expressions = [target["expr"] for _, target in targets(fleet_board) if "expr" in target]
    for panel, target in targets(fleet_board):
        if "expr" in target:
            expression = fill_promql(target["expr"], fleet_board)
            series = wait_until(lambda e=expression: prometheus.query(e), panel["title"], 30)
            assert all(math.isfinite(float(each["value"][1])) for each in series), expression
            for label in re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")):
                assert all(label in each["metric"] for each in series), expression

    # An alert on a misspelled series would never fire, and "or vector(0)" would hide one.
    expressions += [rule["expr"] for rule in alert_rules()]
    for selector in set(
        re.findall(r"(?:tunefleet_\w+|\bup)(?:\{[^}$]*\})?", " ".join(expressions))
    ):
        assert prometheus.query(selector), selector
