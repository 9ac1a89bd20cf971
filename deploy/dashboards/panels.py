"""The few kinds of panel that the dashboards are made of, and the page around them."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, heatmap, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as schema
from grafana_foundation_sdk.models.heatmap import HeatmapColorMode
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from .queries import WITH_GATEWAY

Line = Sequence[stat.Panel | timeseries.Panel | bargauge.Panel | heatmap.Panel | table.Panel]
Kind = TypeVar("Kind", stat.Panel, timeseries.Panel, bargauge.Panel, heatmap.Panel, table.Panel)

SHARE, SECONDS, PER_SECOND, COUNT = "percentunit", "s", "cps", "short"

_SOURCE = schema.DataSourceRef("prometheus", "${datasource}")
_COLUMNS = 24
_LATEST = common.ReduceDataOptions().calcs(["lastNotNull"])


def page(name: str, about: str, since: str, rows: Mapping[str, Sequence[Line]]) -> schema.Dashboard:
    """`rows` has, under each heading, lines of panels that share the width equally."""
    deployments = (
        dashboard.QueryVariable("job")
        .label("Deployment")
        .datasource(_SOURCE)
        .query("label_values(illocute_model_info, job)")
        .refresh(schema.VariableRefresh.ON_TIME_RANGE_CHANGED)
    )
    siblings = dashboard.DashboardLink("Illocute").type(schema.DashboardLinkType.DASHBOARDS).tags(["illocute"])
    board = (
        dashboard.Dashboard(f"Illocute / {name}")
        .uid(f"illocute-{name.lower()}")
        .description(about)
        .tags(["illocute"])
        .time(f"now-{since}", "now")
        .refresh("30s")
        .tooltip(schema.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Prometheus").type("prometheus"))
        .with_variable(deployments)
        .link(siblings.keep_time(True).include_vars(True))
    )
    for heading, row in rows.items():
        board.with_row(dashboard.Row(heading))
        for line in row:
            for panel in line:
                board.with_panel(panel.span(_COLUMNS // len(line)))
    built = board.build()
    for position, placed in enumerate(built.panels or (), 1):
        placed.id_val = position
    return built


def number(title: str, about: str, query: str, unit: str = COUNT, alarm: float | None = None) -> stat.Panel:
    """One figure, which turns red at `alarm`."""
    panel = _panel(stat.Panel(), title, about, unit, _target(query).instant()).height(4).no_value("no data")
    return panel.reduce_options(_LATEST).graph_mode(style.BigValueGraphMode.NONE).thresholds(_red_from(alarm))


def lines(
    title: str, about: str, queries: Mapping[str, str], unit: str = COUNT, alarm: float | None = None
) -> timeseries.Panel:
    """`queries` are by legend. A dashed line marks `alarm`."""
    targets = (_target(query).range().legend_format(legend) for legend, query in queries.items())
    tooltip = common.VizTooltipOptions().mode(style.TooltipDisplayMode.MULTI).sort(style.SortOrder.DESCENDING)
    panel = _panel(timeseries.Panel(), title, about, unit, *targets).min(0).tooltip(tooltip)
    panel.legend(common.VizLegendOptions().show_legend(True)).show_points(style.VisibilityMode.NEVER)
    if alarm is not None:
        dashed = common.GraphThresholdsStyleConfig().mode(style.GraphThresholdsStyleMode.DASHED)
        panel.thresholds(_red_from(alarm)).thresholds_style(dashed).axis_soft_max(alarm)
    return panel


def stacked(title: str, about: str, queries: Mapping[str, str], unit: str = COUNT) -> timeseries.Panel:
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(style.LegendDisplayMode.TABLE)
        .placement(style.LegendPlacement.RIGHT)
        .calcs(["mean"])
        .sort_by("Mean")
        .sort_desc(True)
    )
    stacking = common.StackingConfig().mode(style.StackingMode.NORMAL).group("A")
    return lines(title, about, queries, unit).stacking(stacking).fill_opacity(70).line_width(0).legend(legend)


def ranking(title: str, about: str, legend: str, query: str, unit: str = COUNT) -> bargauge.Panel:
    target = _target(f"sort_desc({query})").instant().legend_format(legend)
    return (
        _panel(bargauge.Panel(), title, about, unit, target)
        .min(0)
        .reduce_options(_LATEST)
        .orientation(style.VizOrientation.HORIZONTAL)
        .display_mode(style.BarGaugeDisplayMode.BASIC)
        .name_placement(style.BarGaugeNamePlacement.LEFT)
        .thresholds(_red_from(None))
    )


def distribution(title: str, about: str, buckets: str, unit: str) -> heatmap.Panel:
    target = _target(buckets).range().format(PromQueryFormat.HEATMAP).legend_format("{{le}}")
    colors = heatmap.HeatmapColorOptions().mode(HeatmapColorMode.SCHEME).scheme("Blues").steps(64)
    panel = _panel(heatmap.Panel(), title, about, PER_SECOND, target).max_data_points(100)
    return panel.calculate(False).color(colors).y_axis(heatmap.YAxisConfig().unit(unit))


def listing(title: str, about: str, query: str, columns: Mapping[str, str]) -> table.Panel:
    """`columns` gives the heading of each label to show, or of `Value`."""
    options = {
        "includeByName": dict.fromkeys(columns, True),
        "indexByName": {name: index for index, name in enumerate(columns)},
        "renameByName": dict(columns),
    }
    panel = _panel(table.Panel(), title, about, "none", _target(query).instant().format(PromQueryFormat.TABLE))
    return panel.with_transformation(schema.DataTransformerConfig("organize", options=options))


def firing(pattern: str) -> table.Panel:
    query = f'ALERTS{{{WITH_GATEWAY}, alertstate="firing", alertname=~"{pattern}"}}'
    details = {name: name.title() for name in ("severity", "instance", "intent", "reason", "cause")}
    about = "Prometheus's Alerts page says what to do about each."
    return listing("Firing rules", about, query, {"alertname": "Rule", **details}).no_value("None")


def _panel(panel: Kind, title: str, about: str, unit: str, *targets: prometheus.Dataquery) -> Kind:
    for letter, target in zip("ABCDEF", targets, strict=False):
        panel.with_target(target.ref_id(letter))
    return panel.title(title).description(about).datasource(_SOURCE).unit(unit).height(10)


def _target(query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(query)


def _red_from(alarm: float | None) -> dashboard.ThresholdsConfig:
    steps = [schema.Threshold(color="blue")]
    if alarm is not None:
        steps = [schema.Threshold(color="green"), schema.Threshold(alarm, "red")]
    return dashboard.ThresholdsConfig().mode(schema.ThresholdsMode.ABSOLUTE).steps(steps)
