"""The kinds of panel, and their layout."""

import string
from collections.abc import Mapping, Sequence

from grafana_foundation_sdk.models import bargauge, common, dashboard, trend, units
from grafana_foundation_sdk.models import stat as stat_model
from grafana_foundation_sdk.models import table as table_model
from grafana_foundation_sdk.models import timeseries as timeseries_model

from dashboards.queries import Prom, Sql
from dashboards.styles import Override, field, steps, word_colours

GRID_WIDTH = 24

TOOLTIP = common.VizTooltipOptions(common.TooltipDisplayMode.MULTI, common.SortOrder.DESCENDING)
LEGEND = common.VizLegendOptions(show_legend=True)


def _panel(
    kind: str,
    height: int,
    title: str,
    description: str,
    queries: Sequence[Prom | Sql],
    options: object,
    defaults: dashboard.FieldConfig,
    overrides: Sequence[Override] = (),
) -> dashboard.Panel:
    return dashboard.Panel(
        type_val=kind,
        title=title,
        description=description,
        datasource=queries[0].source,
        targets=[query.target(string.ascii_uppercase[i]) for i, query in enumerate(queries)],
        options=options,
        field_config=dashboard.FieldConfigSource(defaults, list(overrides)),
        grid_pos=dashboard.GridPos(h=height),
    )


def stat(
    title: str,
    description: str,
    query: Prom | Sql,
    unit: str = units.Short,
    levels: dashboard.ThresholdsConfig | None = None,
    colours: Mapping[str, str] | None = None,
) -> dashboard.Panel:
    """One figure, or with `colours` one word."""
    fields = "/.*/" if colours is not None else ""
    options = stat_model.Options(
        graph_mode=common.BigValueGraphMode.NONE,
        reduce_options=common.ReduceDataOptions(calcs=["lastNotNull"], fields=fields),
    )
    defaults = dashboard.FieldConfig(
        unit=unit,
        thresholds=levels or steps("text"),
        mappings=word_colours(colours) if colours else None,
        no_value="none",
    )
    return _panel("stat", 4, title, description, [query], options, defaults)


def graph(
    title: str,
    description: str,
    queries: Sequence[Prom],
    unit: str = units.Short,
    stacked: bool = False,
    alert_at: float | None = None,
    overrides: Sequence[Override] = (),
) -> dashboard.Panel:
    """Over time. `alert_at` draws the line beyond which an alert fires."""
    style = common.GraphFieldConfig(
        line_width=1, fill_opacity=50 if stacked else 8, show_points=common.VisibilityMode.AUTO
    )
    defaults = dashboard.FieldConfig(unit=unit, min_val=0, custom=style)
    if stacked:
        style.stacking = common.StackingConfig(common.StackingMode.NORMAL, "A")
    if unit == units.PercentUnit:
        style.axis_soft_max = 1
    if alert_at is not None:
        defaults.thresholds = steps("transparent", (alert_at, "red"))
        dashed = common.GraphThresholdsStyleMode.DASHED
        style.thresholds_style = common.GraphThresholdsStyleConfig(dashed)
    options = timeseries_model.Options(legend=LEGEND, tooltip=TOOLTIP)
    return _panel("timeseries", 8, title, description, queries, options, defaults, overrides)


def staircase(
    title: str,
    description: str,
    query: Sql,
    style: common.GraphFieldConfig,
    unit: str,
    *series: Override,
) -> dashboard.Panel:
    """Over the column "Configs tried", which has to ascend."""
    style.line_interpolation = common.LineInterpolation.STEP_AFTER
    style.line_width = 2
    options = trend.Options(legend=LEGEND, tooltip=TOOLTIP, x_field="Configs tried")
    defaults = dashboard.FieldConfig(unit=unit, custom=style)
    axis = field(
        "Configs tried",
        {
            "unit": units.Number,
            "decimals": 0,
            "custom.axisLabel": "Configs tried",
            "custom.scaleDistribution": common.ScaleDistributionConfig(
                common.ScaleDistribution.LINEAR
            ),
        },
    )
    return _panel("trend", 10, title, description, [query], options, defaults, [axis, *series])


def bars(
    title: str, description: str, query: Sql, unit: str, overrides: Sequence[Override] = ()
) -> dashboard.Panel:
    """A bar for each row of a name and a number."""
    options = bargauge.Options(
        display_mode=common.BarGaugeDisplayMode.BASIC,
        orientation=common.VizOrientation.HORIZONTAL,
        reduce_options=common.ReduceDataOptions(values=True, limit=50),
        sizing=common.BarGaugeSizing.MANUAL,
        max_viz_height=48,
    )
    defaults = dashboard.FieldConfig(unit=unit, min_val=0, thresholds=steps("blue"))
    return _panel("bargauge", 9, title, description, [query], options, defaults, overrides)


def table(title: str, description: str, query: Sql, *columns: Override) -> dashboard.Panel:
    cells = common.TableFieldOptions(inspect=True, filterable=True, min_width=80)
    defaults = dashboard.FieldConfig(custom=cells, thresholds=steps("text"))
    options = table_model.Options(show_header=True)
    return _panel("table", 9, title, description, [query], options, defaults, columns)


def lay_out(
    sections: Mapping[str, Sequence[Sequence[dashboard.Panel]]],
) -> list[dashboard.Panel | dashboard.RowPanel]:
    """Each section has a heading, unless that is empty, and lines of equally wide panels."""
    placed: list[dashboard.Panel | dashboard.RowPanel] = []
    y = 0
    for heading, lines in sections.items():
        if heading:
            where = dashboard.GridPos(h=1, w=GRID_WIDTH, x=0, y=y)
            placed.append(dashboard.RowPanel(title=heading, grid_pos=where))
            y += 1
        for line in lines:
            width = GRID_WIDTH // len(line)
            height = max(panel.grid_pos.h for panel in line if panel.grid_pos)
            for index, panel in enumerate(line):
                panel.grid_pos = dashboard.GridPos(h=height, w=width, x=index * width, y=y)
            placed += line
            y += height
    for number, each in enumerate(placed, 1):
        each.id_val = number
    return placed


def board(
    name: str,
    description: str,
    variables: Sequence[dashboard.VariableModel],
    sections: Mapping[str, Sequence[Sequence[dashboard.Panel]]],
    over_time: bool = False,
) -> dashboard.Dashboard:
    """Without `over_time` no query has a range of time, so none can be picked."""
    others = dashboard.DashboardLink(
        title="Tunefleet", type_val=dashboard.DashboardLinkType.DASHBOARDS, tags=["tunefleet"]
    )
    return dashboard.Dashboard(
        uid=f"tunefleet-{name}",
        title=f"Tunefleet: {name}",
        description=description,
        tags=["tunefleet"],
        graph_tooltip=dashboard.DashboardCursorSync.CROSSHAIR,
        time=dashboard.DashboardDashboardTime("now-3h", "now"),
        timepicker=dashboard.TimePickerConfig(hidden=not over_time),
        refresh="30s" if over_time else "1m",
        links=[others],
        templating=dashboard.DashboardDashboardTemplating(list(variables)),
        panels=lay_out(sections),
    )
