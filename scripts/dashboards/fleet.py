"""Is the fleet well, and is it busy?

Every server reports the whole fleet's gauges, hence max(). Each counts its own events, hence sum().
"""

from grafana_foundation_sdk.models import dashboard, units

from dashboards.panels import board, graph, stat, table
from dashboards.queries import Prom, Sql, label_variable
from dashboards.styles import (
    HASH_COLUMN,
    JOB_COLUMN,
    STATE_COLOURS,
    TRIAL_COLOURS,
    ago,
    series_colours,
    steps,
    words,
)

Line = list[dashboard.Panel]

# One card counts once, however many toolkits reach it.
BUSY = (
    "sum by (instance, uuid, device) "
    '(rate(tunefleet_agent_device_busy_seconds_total{device=~"$device"}[$__rate_interval]))'
)
MATCH_COLOURS = {
    "exact": "green",
    "nearest_workload": "blue",
    "other_toolkit": "yellow",
    "similar_device": "orange",
    "none": "red",
}


def _now(expression: str) -> Prom:
    return Prom(expression, instant=True)


def _rate(counter: str, label: str) -> Prom:
    return Prom(f"sum by ({label}) (rate({counter}[$__rate_interval]))", f"{{{{{label}}}}}")


def _quantiles(buckets: str, what: str = "") -> list[Prom]:
    rates = f"sum by (le) (rate({buckets}[$__rate_interval]))"
    return [
        Prom(f"histogram_quantile({quantile}, {rates})", f"{what} {name}".strip())
        for quantile, name in ((0.5, "median"), (0.99, "99th percentile"))
    ]


def _headline() -> Line:
    none_is_bad = steps("red", (1, "green"))
    return [
        stat(
            "Servers",
            "Those that answer Prometheus and reach the database.",
            _now("sum(tunefleet_database_up) or vector(0)"),
            levels=none_is_bad,
        ),
        stat(
            "Agents", "Connected to any server.", _now("max(tunefleet_agents)"), levels=none_is_bad
        ),
        stat("Devices", "In service, once for each toolkit.", _now("max(tunefleet_devices)")),
        stat(
            "Out of service",
            "Devices that fail a trivial kernel, among the agents that Prometheus scrapes.",
            _now("sum(1 - tunefleet_agent_device_in_service)"),
            levels=steps("green", (1, "red")),
        ),
        stat("Jobs", "Queued or running.", _now("sum(max by (state) (tunefleet_jobs))")),
        stat(
            "Longest wait",
            "The age of the oldest lease that no agent has.",
            _now("max(tunefleet_queue_oldest_wait_seconds)"),
            units.Seconds,
            steps("green", (300, "yellow"), (1800, "red")),
        ),
        stat("Bests", "What lookups are answered from.", _now("max(tunefleet_bests)")),
        stat(
            "Exact lookups",
            "The share of lookups in this range of time that found their very target and workload.",
            _now(
                'sum(increase(tunefleet_lookups_total{match="exact"}[$__range]))'
                " / (sum(increase(tunefleet_lookups_total[$__range])) > 0)"
            ),
            units.PercentUnit,
            steps("orange", (0.5, "yellow"), (0.9, "green")),
        ),
    ]


def _work() -> list[Line]:
    trials = graph(
        "Trials",
        "Measured and stored, by status. Only machine_error is the fleet's fault.",
        [_rate("tunefleet_trials_total", "status")],
        units.OpsPerSecond,
        stacked=True,
        overrides=series_colours(TRIAL_COLOURS),
    )
    depth = graph(
        "Queue",
        "Jobs queue only a little ahead of the devices, so this is not all the work that is left.",
        [
            Prom("max(tunefleet_leases_granted)", "with agents"),
            Prom("max(tunefleet_leases_waiting)", "waiting"),
        ],
        stacked=True,
    )
    wait = graph(
        "Wait in the queue",
        "From when a lease is queued until an agent first has it.",
        _quantiles("tunefleet_queue_wait_seconds_bucket"),
        units.Seconds,
    )
    jobs = table(
        "Jobs",
        "Those that have not ended, and then the latest others.",
        Sql("""
            SELECT job_id AS "Job", name AS "Name", state AS "State", submitter AS "Submitter",
              priority AS "Priority", submit_time AS "Submitted", kernel_hash AS "Hash",
              coalesce(nullif(waiting_for, ''), message) AS "Waits for, or why it failed"
            FROM tunefleet_v1.jobs WHERE NOT imported
            ORDER BY finish_time IS NULL DESC, job_id DESC LIMIT 100"""),
        JOB_COLUMN,
        HASH_COLUMN,
        words("State", STATE_COLOURS),
        ago("Submitted"),
    )
    return [[trials, depth, wait], [jobs]]


def _devices() -> list[Line]:
    busy = graph(
        "Busy, by model",
        "The share of time spent verifying and timing. If it is low while work waits, the "
        "compilers do not keep up.",
        [Prom(f"avg by (device) ({BUSY})", "{{device}}")],
        units.PercentUnit,
    )
    idlest = graph(
        "The five least busy devices",
        "One that stays below the rest is short of CPU cores, or shares its card.",
        [Prom(f"bottomk(5, {BUSY})", "{{instance}} {{uuid}}")],
        units.PercentUnit,
    )
    occupied = graph(
        "Devices with work",
        "As the servers see it, so also for agents that Prometheus does not scrape.",
        [
            Prom("max(tunefleet_devices)", "in service"),
            Prom("max(tunefleet_devices_with_work)", "holding a lease"),
        ],
    )
    compiling = graph(
        "Compiling",
        "For each config that was not in a cache.",
        _quantiles("tunefleet_agent_compile_seconds_bucket"),
        units.Seconds,
    )
    timing = graph(
        "Verifying and timing",
        "How long a device is taken up by one trial, or by one final.",
        [
            *_quantiles('tunefleet_agent_timing_seconds_bucket{work="trial"}', "trial,"),
            *_quantiles('tunefleet_agent_timing_seconds_bucket{work="final"}', "final,"),
        ],
        units.Seconds,
    )
    expired = graph(
        "Leases expired",
        "Taken back from agents that vanished. Their work is done again elsewhere.",
        [Prom("sum(increase(tunefleet_leases_expired_total[$__rate_interval]))", "expired")],
        overrides=series_colours({"expired": "red"}),
    )
    targets = table(
        "Targets",
        "A target with leases waiting and no devices holds its jobs up.",
        Sql("""
            SELECT device AS "Device", toolkit AS "Toolkit", devices AS "Devices",
              leases_granted AS "Leases with agents", leases_waiting AS "Leases waiting"
            FROM tunefleet_v1.targets WHERE devices + leases_waiting + leases_granted > 0
            ORDER BY leases_waiting DESC, device, toolkit"""),
    )
    return [[busy, idlest, occupied], [compiling, timing, expired], [targets]]


def _lookups() -> Line:
    return [
        graph(
            "Lookups",
            "By what matched. The bests dashboard lists those that were not exact.",
            [_rate("tunefleet_lookups_total", "match")],
            units.RequestsPerSecond,
            stacked=True,
            overrides=series_colours(MATCH_COLOURS),
        ),
        graph(
            "Lookup latency",
            "Inside the server, without gRPC and the network.",
            _quantiles("tunefleet_lookup_seconds_bucket"),
            units.Seconds,
            alert_at=0.01,
        ),
        graph(
            "Calls that failed",
            "Of every kind, by gRPC status. A lookup that finds nothing is not_found.",
            [_rate("tunefleet_rpc_errors_total", "code")],
            units.RequestsPerSecond,
            stacked=True,
        ),
    ]


def _servers() -> Line:
    servers = "and on (instance) tunefleet_database_up"
    return [
        graph(
            "Database latency",
            "Of whole transactions, with the wait for a connection.",
            _quantiles("tunefleet_database_transaction_seconds_bucket"),
            units.Seconds,
            alert_at=1,
        ),
        graph(
            "Database size",
            "tunectl gc prunes old samples and unused data.",
            [Prom("max(tunefleet_database_size_bytes)", "on disk")],
            units.BytesIEC,
        ),
        graph(
            "Server CPU",
            "In cores.",
            [
                Prom(
                    f"rate(tunefleet_process_cpu_seconds_total[$__rate_interval]) {servers}",
                    "{{instance}}",
                )
            ],
        ),
        graph(
            "Server memory",
            "Resident.",
            [Prom(f"tunefleet_process_resident_memory_bytes {servers}", "{{instance}}")],
            units.BytesIEC,
        ),
    ]


def make() -> dashboard.Dashboard:
    return board(
        "fleet",
        "The queue, the devices, lookups and the servers.",
        [label_variable("device", "tunefleet_agent_device_in_service")],
        {
            "": [_headline()],
            "Work": _work(),
            "Devices": _devices(),
            "Lookups and calls": [_lookups()],
            "Servers": [_servers()],
        },
        over_time=True,
    )
