"""How fields look: units, colours and links, the same on every dashboard."""

from collections.abc import Mapping

from grafana_foundation_sdk.models import common, dashboard, units

Override = dashboard.DashboardFieldConfigSourceOverrides

SPEEDUP = "suffix:×"  # noqa: RUF001

# Warm colours for what is wrong with a config; purple for what is wrong with a node.
TRIAL_COLOURS = {
    "ok": "green",
    "compile_error": "yellow",
    "launch_error": "light-orange",
    "crashed": "red",
    "timeout": "dark-orange",
    "wrong_result": "dark-red",
    "bad_timing": "blue",
    "machine_error": "purple",
}
STATE_COLOURS = {
    "queued": "yellow",
    "searching": "blue",
    "running": "blue",
    "final": "purple",
    "succeeded": "green",
    "failed": "red",
    "cancelled": "orange",
}
VERIFIED_COLOURS = {"reference": "green", "expected": "green", "baseline": "blue", "none": "orange"}


def field(name: str, settings: Mapping[str, object]) -> Override:
    """Settings for one column or series."""
    properties = [dashboard.DynamicConfigValue(key, value) for key, value in settings.items()]
    return Override(dashboard.MatcherConfig("byName", name), properties)


def steps(base: str, *rises: tuple[float, str]) -> dashboard.ThresholdsConfig:
    levels = [dashboard.Threshold(None, base), *(dashboard.Threshold(*rise) for rise in rises)]
    return dashboard.ThresholdsConfig(dashboard.ThresholdsMode.ABSOLUTE, levels)


def fixed(colour: str) -> dashboard.FieldColor:
    return dashboard.FieldColor(dashboard.FieldColorModeId.FIXED, colour)


def series_colours(colours: Mapping[str, str]) -> list[Override]:
    return [field(name, {"color": fixed(colour)}) for name, colour in colours.items()]


def word_colours(colours: Mapping[str, str]) -> list[dashboard.ValueMapping]:
    words = {word: dashboard.ValueMappingResult(color=colour) for word, colour in colours.items()}
    return [dashboard.ValueMap(words)]


def words(name: str, colours: Mapping[str, str]) -> Override:
    """A column of words from a fixed list."""
    cell = common.TableColorTextCellOptions()
    settings = {"mappings": word_colours(colours), "custom.cellOptions": cell, "custom.width": 120}
    return field(name, settings)


def linked(name: str, title: str, url: str) -> Override:
    return field(name, {"links": [{"title": title, "url": url}], "custom.width": 130})


def ago(name: str) -> Override:
    return field(name, {"unit": units.DateTimeFromNow, "custom.width": 140})


TIME_COLUMN = field("Time", {"unit": units.Milliseconds, "custom.width": 100})
SPEEDUP_COLUMN = field("Speed-up", {"unit": SPEEDUP, "decimals": 2, "custom.width": 100})
JOB_COLUMN = linked("Job", "Open the job", "/d/tunefleet-job?var-job=${__value.raw}")
HASH_COLUMN = linked("Hash", "Open its bests", "/d/tunefleet-bests?var-kernel=${__value.raw}")
