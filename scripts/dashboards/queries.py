"""What panels and variables ask of the two data sources."""

import inspect
from dataclasses import dataclass

from grafana_foundation_sdk.cog.runtime import UnknownDataquery
from grafana_foundation_sdk.cog.variants import Dataquery
from grafana_foundation_sdk.models import dashboard, prometheus

# As in deploy/grafana/provisioning/datasources.
METRICS = dashboard.DataSourceRef("prometheus", "tunefleet-metrics")
VIEWS = dashboard.DataSourceRef("grafana-postgresql-datasource", "tunefleet-views")


@dataclass(frozen=True)
class Prom:
    expression: str
    legend: str = ""
    instant: bool = False

    source = METRICS

    def target(self, ref_id: str) -> Dataquery:
        return prometheus.Dataquery(
            expr=self.expression,
            legend_format=self.legend or None,
            instant=self.instant,
            range_val=not self.instant,
            editor_mode=prometheus.QueryEditorMode.CODE,
            ref_id=ref_id,
            datasource=METRICS,
        )


@dataclass(frozen=True)
class Sql:
    """A variable goes in as ${name:sqlstring}, since a link can set it to anything.

    That format mangles double quotes, so values are ids and digests, never users' text.
    """

    text: str

    source = VIEWS

    def target(self, ref_id: str) -> Dataquery:
        # The SDK has no type for SQL queries.
        return UnknownDataquery(
            {
                "refId": ref_id,
                "datasource": VIEWS,
                "editorMode": "code",
                "format": "table",
                "rawQuery": True,
                "rawSql": inspect.cleandoc(self.text),
            }
        )


def sql_variable(name: str, text: str) -> dashboard.VariableModel:
    """`text` selects __text and __value. The first row is the default."""
    return dashboard.VariableModel(
        type_val=dashboard.VariableType.QUERY,
        name=name,
        label=name.capitalize(),
        datasource=VIEWS,
        query=inspect.cleandoc(text),
        refresh=dashboard.VariableRefresh.ON_DASHBOARD_LOAD,
    )


def label_variable(name: str, metric: str) -> dashboard.VariableModel:
    """Any number of the values of the label `name`. All of them by default."""
    return dashboard.VariableModel(
        type_val=dashboard.VariableType.QUERY,
        name=name,
        label=name.capitalize(),
        datasource=METRICS,
        query=f"label_values({metric}, {name})",
        refresh=dashboard.VariableRefresh.ON_TIME_RANGE_CHANGED,
        sort=dashboard.VariableSort.ALPHABETICAL_ASC,
        multi=True,
        include_all=True,
        all_value=".*",
        current=dashboard.VariableOption(text="All", value="$__all"),
    )
