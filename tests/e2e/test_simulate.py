"""tunectl simulate, on small generated recordings."""

import gzip
import itertools
import json
from collections.abc import Callable
from pathlib import Path

import pytest

PARAMETERS = {
    "block": [16, 32, 48, 64, 96, 128, 256],
    "tile": [1, 2, 3, 4, 5, 6, 7, 8],
    "type": ["float", "unsigned int"],
    "pad": [False, True],
    "scale": [0.5, 1e-7],
}
OPTIMUM = {"block": 96, "tile": 3, "type": "float", "pad": True, "scale": 0.5}
CONFIGS = [
    config
    for values in itertools.product(*PARAMETERS.values())
    if (config := dict(zip(PARAMETERS, values, strict=True)))["block"] * config["tile"] <= 1024
]


def valley(config: dict) -> float | str:
    """1 ms at OPTIMUM."""
    if config["tile"] == 8:
        return "CompilationFailedConfig"
    switches = sum(config[name] != OPTIMUM[name] for name in ("type", "pad", "scale"))
    return 1 + abs(config["block"] - 96) / 32 + abs(config["tile"] - 3) / 2 + switches / 4


def record(path: Path, time_of: Callable[[dict], float | str] = valley) -> Path:
    cache = {
        "device_name": path.stem,
        "kernel_name": "valley",
        "tune_params_keys": list(PARAMETERS),
        "tune_params": PARAMETERS,
        "cache": {",".join(map(str, c.values())): c | {"time": time_of(c)} for c in CONFIGS},
    }
    path.write_text(json.dumps(cache, indent=1))
    return path


@pytest.fixture
def recording(folder):
    return record(folder / "card.json")


def score(configs: list[dict]) -> float:
    return max(0 if isinstance(time, str) else 1 / time for time in map(valley, configs))


def test_the_scores_are_those_of_the_runs_and_no_server_starts(tunectl, recording):
    result = tunectl.json("simulate", recording, "--seeds", 3, "--max-trials", 60)
    assert [run["seed"] for run in result["runs"]] == [0, 1, 2]
    assert list(result["score"]) == ["10", "25", "50", "60"]
    for trials, mean in result["score"].items():
        scores = [score(run["configs"][: int(trials)]) for run in result["runs"]]
        assert mean == pytest.approx(sum(scores) / 3)
    assert result["score"]["60"] == 1
    assert not tunectl.home.exists()


@pytest.mark.parametrize("strategy", ["bayes_opt", "genetic_algorithm", "pso", "basinhopping"])
def test_a_large_budget_tries_each_config_once_with_its_types(tunectl, recording, strategy):
    flags = ("--strategy", strategy, "--max-trials", 1000, "--batch", 16)
    (run,) = tunectl.json("simulate", recording, *flags)["runs"]
    assert sorted(map(json.dumps, run["configs"])) == sorted(map(json.dumps, CONFIGS))


def test_a_run_follows_its_seed_and_options_gzipped_or_not(tunectl, recording):
    zipped = recording.with_suffix(".json.gz")
    zipped.write_bytes(gzip.compress(recording.read_bytes()))
    flags = ("--strategy", "pso", "--seeds", 2, "--max-trials", 40)
    result = tunectl.json("simulate", recording, *flags)
    assert result["runs"][0]["configs"] != result["runs"][1]["configs"]
    assert tunectl.json("simulate", zipped, *flags) == result
    assert tunectl.json("simulate", recording, *flags, "--option", "popsize=4") != result


def test_times_that_were_not_asked_for_change_nothing(tunectl, recording, folder):
    runs = tunectl.json("simulate", recording, "--max-trials", 30)["runs"]
    other = record(folder / "other.json", lambda c: valley(c) if c in runs[0]["configs"] else 0.01)
    assert tunectl.json("simulate", other, "--max-trials", 30)["runs"] == runs


def test_a_prior_gives_only_what_its_search_saw(tunectl, recording, folder):
    # Only a look at every time would find this needle.
    needle = record(folder / "needle.json", lambda c: 1.0 if c == OPTIMUM else 2.0)
    flags = ("--prior", needle, "--seeds", 5, "--max-trials", 1)
    assert tunectl.json("simulate", recording, *flags)["score"] == {"1": 1}
    runs = tunectl.json("simulate", recording, *flags, "--prior-trials", 3)["runs"]
    assert all(run["configs"] != [OPTIMUM] for run in runs)


def test_priors_that_cannot_help_are_pointed_out(tunectl, recording, folder):
    alien = folder / "alien.json"
    alien.write_text(json.dumps({"tune_params": {"x": [1]}, "cache": {"1": {"x": 1, "time": 1}}}))
    assert "cannot help" in tunectl.run("simulate", recording, "--prior", alien).stderr
    flags = ("--prior", recording, "--strategy", "pso")
    assert "does not use priors" in tunectl.run("simulate", recording, *flags).stderr


def test_an_interrupted_recording_keeps_its_whole_records(tunectl, recording):
    text = recording.read_text()
    recording.write_text(text[: text.index('"32,1,float') + 30])
    result = tunectl.run("simulate", recording, "--strategy", "random")
    assert "interrupted" in result.stderr
    assert "random on 64 configs, 1 seed" in result.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--strategy", "diff_evol"], 'did you mean "diff_evo"'),
        (["--strategy", "pso", "--option", "popsize=0"], "an integer from 1"),
        (["--option", "exploration"], "NAME=VALUE"),
        (["--prior-trials", "5"], "needs --prior"),
        (["--prior", "missing.json"], "missing.json"),
        (["--seeds", "0"], "--seeds"),
        (["--max-trials", "-1"], "--max-trials"),
        (["--max-trials", str(2**64 - 1)], "--max-trials"),
    ],
)
def test_bad_flags_are_named(tunectl, recording, flags, message):
    assert message in tunectl.run("simulate", recording, *flags, status=2).stderr


def test_a_recording_without_a_time_is_refused(tunectl, folder):
    failed = record(folder / "failed.json", lambda _: "RuntimeFailedConfig")
    message = tunectl.run("simulate", failed, status=2).stderr
    assert "failed.json: has no config with a time" in message
    assert '"RuntimeFailedConfig"' in message
