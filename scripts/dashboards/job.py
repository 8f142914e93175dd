"""How far has a job come, and what goes wrong in it?"""

from grafana_foundation_sdk.models import common, dashboard, units

from dashboards.panels import bars, board, staircase, stat, table
from dashboards.queries import Sql, sql_variable
from dashboards.styles import (
    HASH_COLUMN,
    SPEEDUP,
    SPEEDUP_COLUMN,
    STATE_COLOURS,
    TIME_COLUMN,
    TRIAL_COLOURS,
    field,
    fixed,
    series_colours,
    steps,
    words,
)

Line = list[dashboard.Panel]

# A variable is empty while it has nothing to offer.
JOB = "job_id = nullif(${job:sqlstring}, '')::bigint"
SEARCH = "search_id = nullif(${search:sqlstring}, '')::bigint"
WORKLOAD = "workload_index = nullif(${workload:sqlstring}, '')::integer"


def _variables() -> list[dashboard.VariableModel]:
    jobs = """
        SELECT concat(job_id, ': ', name) AS __text, job_id::text AS __value
        FROM tunefleet_v1.jobs ORDER BY job_id DESC LIMIT 1000"""
    searches = f"""
        SELECT concat_ws(', ', search_id, device, toolkit, workload) AS __text,
          search_id::text AS __value
        FROM tunefleet_v1.searches WHERE {JOB} ORDER BY search_id"""
    workloads = f"""
        SELECT min(workload::text) AS __text, workload_index::text AS __value
        FROM tunefleet_v1.trials WHERE {SEARCH} GROUP BY workload_index ORDER BY workload_index"""
    return [
        sql_variable("job", jobs),
        sql_variable("search", searches),
        sql_variable("workload", workloads),
    ]


def _headline() -> Line:
    def of_job(value: str) -> Sql:
        return Sql(f"SELECT {value} AS value FROM tunefleet_v1.jobs WHERE {JOB}")

    def of_searches(value: str) -> Sql:
        return Sql(f"SELECT {value} AS value FROM tunefleet_v1.searches WHERE {JOB}")

    return [
        stat("State", "As tunectl status gives it.", of_job("state"), colours=STATE_COLOURS),
        stat(
            "Running time",
            "From its first search's start.",
            of_job("extract(epoch FROM coalesce(finish_time, now()) - start_time)::float8"),
            units.Seconds,
        ),
        stat("Measured", "Trials that ran for this job.", of_searches("sum(measured_trials)")),
        stat("Reused", "Trials that an earlier job measured.", of_searches("sum(reused_trials)")),
        stat(
            "Failed",
            "The share of its trials that gave no time.",
            of_searches("sum(failed_trials) / nullif(sum(measured_trials + reused_trials), 0)"),
            units.PercentUnit,
            steps("green", (0.25, "yellow"), (0.75, "red")),
        ),
        stat(
            "Speed-up",
            "Over the baseline: the geometric mean of its searches' leaders or winners.",
            of_searches("exp(avg(ln(nullif(speedup, 0))))"),
            SPEEDUP,
            steps("text", (1.05, "green")),
        ),
    ]


def _overview() -> list[Line]:
    about = table(
        "Job",
        "What it is, and what holds it up.",
        Sql(f"""
            SELECT name AS "Name", kernel_hash AS "Hash", objective AS "Objective",
              submitter AS "Submitter", priority AS "Priority", submit_time AS "Submitted",
              coalesce(nullif(waiting_for, ''), message) AS "Waits for, or why it failed"
            FROM tunefleet_v1.jobs WHERE {JOB}"""),
        HASH_COLUMN,
    )
    about.grid_pos = dashboard.GridPos(h=4)
    gauge = common.TableBarGaugeCellOptions(mode=common.BarGaugeDisplayMode.BASIC)
    url = "/d/tunefleet-job?${job:queryparam}&var-search=${__value.raw}"
    searches = table(
        "Searches",
        "Each with its leader, or once it has succeeded with its winner as the final timed it.",
        Sql(f"""
            SELECT search_id AS "Search", device AS "Device", toolkit AS "Toolkit",
              workload::text AS "Workload", state AS "State",
              (measured_trials + reused_trials)::float8 / nullif(planned_trials, 0) AS "Of budget",
              config::text AS "Config", time_ms AS "Time", speedup AS "Speed-up",
              objective AS "Objective", message AS "Message"
            FROM tunefleet_v1.searches WHERE {JOB} ORDER BY search_id LIMIT 1000"""),
        field("Search", {"links": [{"title": "Plot this search", "url": url}], "custom.width": 90}),
        words("State", STATE_COLOURS),
        field(
            "Of budget",
            {
                "unit": units.PercentUnit,
                "min": 0,
                "max": 1,
                "color": fixed("blue"),
                "custom.cellOptions": gauge,
            },
        ),
        TIME_COLUMN,
        SPEEDUP_COLUMN,
    )
    return [[about], [searches]]


def _convergence() -> list[Line]:
    logarithmic = common.ScaleDistributionConfig(common.ScaleDistribution.LOG, log=10)
    times = staircase(
        "Time",
        "Each trial, and the fastest so far. A long search shows about 2,000 trials, and every one "
        "that was the fastest.",
        Sql(f"""
            SELECT ordinal AS "Configs tried", time_ms AS "Trial", best_time_ms AS "Fastest so far"
            FROM (SELECT *, count(*) OVER () AS total FROM tunefleet_v1.convergence
                  WHERE {SEARCH} AND {WORKLOAD}) every_trial
            WHERE time_ms = best_time_ms OR ordinal % (total / 2000 + 1) = 0
            ORDER BY ordinal"""),
        common.GraphFieldConfig(scale_distribution=logarithmic),
        units.Milliseconds,
        field("Trial", {"custom.drawStyle": common.GraphDrawStyle.POINTS, "color": fixed("blue")}),
        field("Fastest so far", {"color": fixed("green"), "custom.showPoints": "never"}),
    )
    objective = staircase(
        "Objective",
        "Of the configs that led, over all of the search's workloads. In the unit of the job's own "
        "objective.",
        Sql(f"""
            SELECT DISTINCT ON (ordinal) ordinal AS "Configs tried", objective AS "Leader"
            FROM tunefleet_v1.leaders WHERE {SEARCH} AND NOT is_winner
            ORDER BY ordinal, lead_time DESC"""),
        common.GraphFieldConfig(show_points=common.VisibilityMode.ALWAYS),
        units.Short,
    )
    fastest = table(
        "Fastest configs",
        "By their trials, which are noisier than the final that picks the winner.",
        Sql(f"""
            SELECT config::text AS "Config", time_ms AS "Time", speedup AS "Speed-up",
              (time_high_ms - time_low_ms) / 2 / time_ms AS "95% within", samples AS "Samples",
              ordinal AS "Tried as number", metrics::text AS "Recorded"
            FROM tunefleet_v1.trials WHERE {SEARCH} AND {WORKLOAD} AND status = 'ok'
            ORDER BY time_ms LIMIT 20"""),
        TIME_COLUMN,
        SPEEDUP_COLUMN,
        field("95% within", {"unit": units.PercentUnit, "decimals": 1}),
    )
    return [[times, objective], [fastest]]


def _failures() -> list[Line]:
    statuses = bars(
        "Trials by status",
        "Over all of the job's searches.",
        Sql(f"""
            SELECT status, count(*) AS trials FROM tunefleet_v1.trials WHERE {JOB}
            GROUP BY status ORDER BY trials DESC"""),
        units.Short,
        series_colours(TRIAL_COLOURS),
    )
    hosts = table(
        "Failures by host",
        "A host that fails far more than the others is more likely at fault than the configs.",
        Sql(f"""
            SELECT host AS "Host", count(*) AS "Trials", avg((status <> 'ok')::int) AS "Failed",
              count(*) FILTER (WHERE status = 'machine_error') AS "Machine errors"
            FROM tunefleet_v1.trials WHERE {JOB} GROUP BY host
            ORDER BY 4 DESC, 3 DESC LIMIT 200"""),
        field("Failed", {"unit": units.PercentUnit, "decimals": 0}),
    )
    causes = table(
        "Causes",
        "Failures whose messages start alike, apart from their numbers, each with one example.",
        Sql(f"""
            SELECT status AS "Status", trials AS "Trials", config::text AS "First config",
              left(message, 4000) AS "Its message"
            FROM (SELECT *, count(*) OVER alike AS trials,
                    row_number() OVER (alike ORDER BY trial_id) AS place
                  FROM tunefleet_v1.trials WHERE {JOB} AND status <> 'ok'
                  WINDOW alike AS (
                    PARTITION BY status, translate(left(message, 200), '0123456789', ''))) failures
            WHERE place = 1 ORDER BY 2 DESC LIMIT 100"""),
        words("Status", TRIAL_COLOURS),
        field("Trials", {"custom.width": 90}),
    )
    return [[statuses, hosts], [causes]]


def make() -> dashboard.Dashboard:
    return board(
        "job",
        "One job: its searches, how they converge, and why trials fail.",
        _variables(),
        {
            "": [_headline(), *_overview()],
            "Convergence of the chosen search": _convergence(),
            "Failures": _failures(),
        },
    )
