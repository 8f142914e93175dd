"""What is served for a kernel on each device and toolkit, and what is still missing?"""

from grafana_foundation_sdk.models import dashboard, units

from dashboards.panels import bars, board, stat, table
from dashboards.queries import Sql, sql_variable
from dashboards.styles import (
    HASH_COLUMN,
    JOB_COLUMN,
    SPEEDUP,
    SPEEDUP_COLUMN,
    TIME_COLUMN,
    VERIFIED_COLOURS,
    ago,
    steps,
    words,
)

Line = list[dashboard.Panel]

KERNEL = "kernel_hash = ${kernel:sqlstring}"
PROFILE = f"{KERNEL} AND md5(profile) = ${{profile:sqlstring}}"
WORKLOAD = f"{PROFILE} AND md5(workload::text) = ${{workload:sqlstring}}"


def _variables() -> list[dashboard.VariableModel]:
    kernels = """
        SELECT concat(max(job_name), ' (', left(kernel_hash, 11), ')') AS __text,
          kernel_hash AS __value
        FROM tunefleet_v1.best_history GROUP BY kernel_hash ORDER BY max(change_time) DESC"""
    profiles = f"""
        SELECT profile AS __text, md5(profile) AS __value
        FROM tunefleet_v1.best_history WHERE {KERNEL} GROUP BY profile ORDER BY min(best_id)"""
    workloads = f"""
        SELECT workload::text AS __text, md5(workload::text) AS __value
        FROM tunefleet_v1.bests WHERE {PROFILE} GROUP BY workload::text ORDER BY min(best_id)"""
    return [
        sql_variable("kernel", kernels),
        sql_variable("profile", profiles),
        sql_variable("workload", workloads),
    ]


def _headline() -> Line:
    def of_kernel(value: str) -> Sql:
        return Sql(f"SELECT {value} AS value FROM tunefleet_v1.bests WHERE {PROFILE}")

    return [
        stat(
            "Targets", "With a best of this kernel.", of_kernel("count(DISTINCT (device, toolkit))")
        ),
        stat(
            "Workloads", "With a best of this kernel.", of_kernel("count(DISTINCT workload::text)")
        ),
        stat(
            "Different configs",
            "Among its bests. If there is one, it wins everywhere.",
            of_kernel("count(DISTINCT config::text)"),
        ),
        stat(
            "Speed-up",
            "Over the jobs' baselines: the geometric mean of its bests.",
            of_kernel("exp(avg(ln(nullif(speedup, 0))))"),
            SPEEDUP,
            steps("text", (1.05, "green")),
        ),
        stat(
            "Unverified",
            "Bests whose outputs were compared with nothing.",
            of_kernel("count(*) FILTER (WHERE verified = 'none')"),
            levels=steps("green", (1, "orange")),
        ),
        stat(
            "Last change",
            "When one of its bests was last published.",
            of_kernel("(extract(epoch FROM max(change_time)) * 1000)::float8"),
            units.DateTimeFromNow,
        ),
    ]


def _across_targets() -> list[Line]:
    def by_target(column: str, order: str) -> Sql:
        return Sql(f"""
            SELECT concat(device, ', ', toolkit) AS target, {column} FROM tunefleet_v1.bests
            WHERE {WORKLOAD} ORDER BY {column} {order}""")

    times = bars("Time", "Of each target's best.", by_target("time_ms", "ASC"), units.Milliseconds)
    gains = bars("Speed-up", "Over the baseline there.", by_target("speedup", "DESC"), SPEEDUP)
    matrix = table(
        "Devices and toolkits",
        "Each best's time over the shortest on its device. Above 1, another toolkit does better.",
        Sql(f"""
            SELECT device AS "Device", toolkit,
              round((time_ms / min(time_ms) OVER (PARTITION BY device))::numeric, 2) AS slowdown
            FROM tunefleet_v1.bests WHERE {WORKLOAD} ORDER BY device, toolkit"""),
    )
    cells = {"rowField": "Device", "columnField": "toolkit", "valueField": "slowdown"}
    matrix.transformations = [dashboard.DataTransformerConfig("groupingToMatrix", options=cells)]
    return [[times, gains], [matrix]]


def _kernel() -> list[Line]:
    served = table(
        "Bests",
        "What an exact lookup gets.",
        Sql(f"""
            SELECT device AS "Device", toolkit AS "Toolkit", workload::text AS "Workload",
              config::text AS "Config", time_ms AS "Time", speedup AS "Speed-up",
              verified AS "Verified", job_id AS "Job", change_time AS "Since"
            FROM tunefleet_v1.bests WHERE {PROFILE}
            ORDER BY device, toolkit, best_id LIMIT 2000"""),
        TIME_COLUMN,
        SPEEDUP_COLUMN,
        words("Verified", VERIFIED_COLOURS),
        JOB_COLUMN,
        ago("Since"),
    )
    history = table(
        "History",
        "The latest changes, and why each was made.",
        Sql(f"""
            SELECT change_time AS "When", change AS "Change", device AS "Device",
              toolkit AS "Toolkit", workload::text AS "Workload", config::text AS "Config",
              time_ms AS "Time", job_id AS "Job", reason AS "Reason"
            FROM tunefleet_v1.best_history WHERE {PROFILE} ORDER BY change_time DESC LIMIT 200"""),
        ago("When"),
        words("Change", {"better": "green", "replaced": "orange", "revoked": "red"}),
        TIME_COLUMN,
        JOB_COLUMN,
    )
    return [[served], [history]]


def _every_kernel() -> list[Line]:
    kernels = table(
        "Kernels",
        "Those with a best, the latest first.",
        Sql("""
            SELECT max(job_name) AS "Name", kernel_hash AS "Hash", count(*) AS "Bests",
              count(DISTINCT (device, toolkit)) AS "Targets",
              exp(avg(ln(nullif(speedup, 0)))) AS "Speed-up", max(change_time) AS "Changed"
            FROM tunefleet_v1.bests GROUP BY kernel_hash ORDER BY 6 DESC LIMIT 500"""),
        HASH_COLUMN,
        SPEEDUP_COLUMN,
        ago("Changed"),
    )
    misses = table(
        "Worth tuning next",
        "What applications looked up most often without an exact best.",
        Sql("""
            SELECT count AS "Lookups",
              (SELECT name FROM tunefleet_v1.jobs WHERE kernel_hash = m.kernel_hash
               ORDER BY job_id DESC LIMIT 1) AS "Name",
              kernel_hash AS "Kernel hash", device AS "Device", toolkit AS "Toolkit",
              workload::text AS "Workload", last_time AS "Last", job_id AS "Job"
            FROM tunefleet_v1.misses m ORDER BY count DESC LIMIT 100"""),
        ago("Last"),
        JOB_COLUMN,
    )
    return [[kernels], [misses]]


def make() -> dashboard.Dashboard:
    return board(
        "bests",
        "A kernel's bests across devices and toolkits, and the lookups that found none.",
        _variables(),
        {
            "": [_headline()],
            "The chosen workload, across targets": _across_targets(),
            "All of the kernel's workloads": _kernel(),
            "Every kernel": _every_kernel(),
        },
    )
