"""The faults that other tuners' users report, from the table in tests/cases/README.md.

Those that need a GPU are in test_cuda.py, and those that are refused in test_bad_input.py.
"""

import json
import os
import re

import numpy as np
import pytest

from harness.jobs import ScriptedJob, by_x, counts, statuses, winner


def test_identical_variants_tie_and_the_stored_best_stays(host, folder):
    job = ScriptedJob(folder, "return (x == 0 ? 2 : 1) + noise() / 50;", [0, 1, 2])
    first = winner(host.submit(job.file))
    for order in ([0, 2, 1], [0, 1, 2], [2, 1, 0], [1, 2, 0]):
        job.change(x=order)
        host.submit(job.file, "--remeasure")
        assert host.best(job.file)["config"] == first


def test_an_implausible_time_never_wins(host, folder):
    body = "const float times[] = {2, 0, -1, NAN, INFINITY, 5e-5f, 1}; return times[x];"
    status = host.submit(ScriptedJob(folder, body, range(7)).file)
    assert winner(status) == {"x": 6}
    assert statuses(host.trials(status["id"])) == {0: "ok", 6: "ok"} | dict.fromkeys(
        range(1, 6), "bad_timing"
    )


def test_a_failed_trial_never_ranks_under_a_maximised_objective(host, folder):
    job = ScriptedJob(
        folder,
        "if (x == 3) *out = 8; if (x == 4) abort(); return 1;",
        range(5),
        metrics={"score": "(x - 10) / time_ms"},  # Negative, so that a default of 0 would win.
        objective={"maximize": "score"},
    )
    assert winner(host.submit(job.file)) == {"x": 2}


def float_job(folder, body, reference):
    """`body` and `reference` set y[i]."""
    loop = "for (int i = 0; i < 64; ++i)"
    (folder / "k.c").write_text(f"void k(float* y) {{ {loop} {body} }}")
    (folder / "r.c").write_text(f"#include <math.h>\nvoid r(float* y) {{ {loop} {reference} }}")
    job = {
        "kernel": {"file": "k.c", "entry": "k"},
        "parameters": {"x": [0, 1]},
        "arguments": [{"name": "y", "type": "float32", "size": 64, "access": "write"}],
        "verify": {"reference": {"file": "r.c", "entry": "r"}},
    }
    (folder / "job.json").write_text(json.dumps(job))
    return folder / "job.json"


def test_an_error_beside_a_negative_reference_is_caught(host, folder):
    job = float_job(folder, "y[i] = -100 - (x && i == 9);", "y[i] = -100;")
    trials = by_x(host.trials(host.submit(job)["id"]))
    assert (trials[0]["status"], trials[1]["status"]) == ("ok", "wrong_result")
    assert re.search(r"y\[9\] is -101.*-100", trials[1]["message"])


def test_a_nan_in_the_reference_is_reported_as_such(host, folder):
    job = float_job(folder, "y[i] = 1;", "y[i] = i == 5 ? NAN : 1;")
    assert "y[5] is 1, but the reference has NaN" in host.submit(job, status=1)["message"]
    host.run("best", job, status=1)


def test_a_default_baseline_that_most_disagree_with_gives_no_best(host, folder):
    job = ScriptedJob(folder, "if (x == 0) *out = 6; return 1 + x;", range(8))
    status = host.submit(job.file, status=1)
    assert status["results"] == []
    assert re.search("baseline.*may be", status["message"])
    host.run("best", job.file, status=1)

    job.change(baseline={"x": 1})
    assert winner(host.submit(job.file)) == {"x": 1}


def test_a_compiler_that_never_returns_is_killed(host, folder):
    os.mkfifo(folder / "silent")
    body = '\n#if hang\n__asm__(".include \\"" FOLDER "silent\\"");\n#endif\nreturn 1;'
    job = ScriptedJob(
        folder, body, [0], parameters={"hang": [0, 1]}, measure={"compile_timeout": "8s"}
    )
    status = host.submit(job.file)
    trials = {trial["config"]["hang"]: trial for trial in host.trials(status["id"])}
    assert (trials[0]["status"], trials[1]["status"]) == ("ok", "timeout")
    assert "compil" in trials[1]["message"]
    with pytest.raises(OSError, match="No such device"):  # The assembler no longer waits to read.
        os.open(folder / "silent", os.O_WRONLY | os.O_NONBLOCK)


def test_a_slow_kernel_keeps_to_max_time(host, folder):
    body = 'note(FOLDER "launches", x); sleep(2); return 2000 - x;'
    job = ScriptedJob(folder, body, range(50), search={"max_time": "5s"})
    status = host.submit(job.file)
    trials = status["trials"]["measured"]
    assert 1 <= trials <= 3
    # Three launches start within the limit, and the final has time for one round.
    assert len(job.notes("launches")) <= 3 + 2 * trials


def test_nothing_is_reused_under_a_new_driver(fleet, folder):
    def upgrade(request):
        for device in request.hello.devices:
            device.driver += ".1"
        return [request]

    fleet.start_server()
    job = ScriptedJob(folder, "return 1 + x;", range(3))
    agent = fleet.start_agent()
    assert counts(fleet.tunectl.submit(job.file)) == (3, 0)
    agent.stop()
    fleet.start_agent(server=fleet.start_tap(upgrade).address)
    assert counts(fleet.tunectl.submit(job.file)) == (3, 0)
    assert counts(fleet.tunectl.submit(job.file)) == (0, 3)


def test_nothing_is_reused_or_exact_under_a_new_toolkit(host, folder):
    job = ScriptedJob(folder, "return 1 + x;", range(3))
    (gcc,) = host.submit(job.file, "--target", "gcc*")["results"]
    best = host.best(job.file, "--toolkit", "clang 19*")
    assert (best["match"], best["toolkit"]) == ("other_toolkit", gcc["toolkit"])

    assert counts(host.submit(job.file, "--target", "clang 19*")) == (3, 0)
    assert host.best(job.file, "--toolkit", "clang 19*")["match"] == "exact"


def test_one_more_value_measures_only_the_new_configs(host, folder):
    job = ScriptedJob(folder, "return 1 + x + y;", [1, 2, 3], parameters={"y": [0, 1]})
    assert counts(host.submit(job.file)) == (6, 0)
    job.change(x=[0, 1, 2, 3])  # In front, where the default baseline is taken from.
    status = host.submit(job.file)
    assert (counts(status), winner(status)) == ((2, 6), {"x": 0, "y": 0})


def test_every_strategy_ends_on_a_small_space(host, folder):
    names = re.search(r"Strategies: ([^.]*)\.", host.run("submit", "--help").stdout)[1]
    strategies = re.split(r",\s+", names)
    assert len(strategies) >= 10
    axes = {"one": {"values": [1], "as": "none"}, "two": {"values": [0, 1], "as": "none"}}
    job = ScriptedJob(folder, "return 1 + x;", range(3), parameters=axes)
    flags = ["--max-trials", 100, "--remeasure"]
    for job_id in [host.detach(job.file, "--strategy", name, *flags) for name in strategies]:
        assert winner(host.watch(job_id))["x"] == 0
        tried = sorted((row["config"]["x"], row["config"]["two"]) for row in host.trials(job_id))
        assert tried == [(x, two) for x in range(3) for two in (0, 1)]


def test_values_arrive_as_they_were_written(host, folder):
    body = """
#if !flag
#error flag is false
#endif
  _Static_assert(_Generic((word)0, unsigned int: 1, default: 0), "word");
  return small == 1e-7 && third == 0.1 + 0.2 && big == 9007199254740993 ? 1 : 0;"""
    values = {
        "flag": True,
        "small": 1e-7,
        "third": 0.1 + 0.2,
        "word": "unsigned int",
        "big": 2**53 + 1,
    }
    job = ScriptedJob(folder, body, [0], parameters={name: [v] for name, v in values.items()})
    assert winner(host.submit(job.file)) == values | {"x": 0}
    served = host.best(job.file)["config"]
    assert [(type(served[name]), served[name]) for name in values] == [
        (type(value), value) for value in values.values()
    ]


def test_half_precision_arrives_bit_for_bit(host, folder):
    (folder / "bits.c").write_text("""
#include <string.h>
void bits(short* out, const short* halves, const short* brains, _Float16 half, _Float16 brain) {
  memcpy(out, halves, 8);
  memcpy(out + 4, brains, 8);
  memcpy(out + 8, &half, 2);
  memcpy(out + 9, &brain, 2);  // GCC 12 has no __bf16, which is passed in the same way.
}""")
    halves = [0x0001, 0x8000, 0x7BFF, 0x7E55]  # The least, minus zero, the greatest, a NaN.
    brains = [0x3F80, 0x3F81, 0x3F82, 0x3F83]
    np.save(folder / "halves.npy", np.array(halves, np.uint16).view(np.float16))
    np.save(folder / "out.npy", np.array([*halves, *brains, 0x2E66, 0x3DCD], np.uint16))
    (folder / "job.yaml").write_text("""
kernel: {file: bits.c, entry: bits}
parameters: {x: [0]}
arguments:
  - {name: out, type: uint16, size: 10, access: write}
  - {name: halves, type: float16, file: halves.npy}
  - {name: brains, type: bfloat16, size: 4, fill: 1 + i / 128}
  - {name: half, type: float16, value: 0.1}
  - {name: brain, type: bfloat16, value: 0.1}
verify: {expected: {out: out.npy}}
""")
    (result,) = host.submit(folder / "job.yaml")["results"]
    assert result["verified"] == "expected"


@pytest.mark.parametrize("files", ["*", "program.bc", "*.so"])  # All, or one kind of PoCL's.
def test_a_truncated_compile_cache_is_a_miss(fleet, folder, files):
    fleet.start_server()
    agent = fleet.start_agent("--cache-dir", folder / "cache", devices="cpu")
    (folder / "fill.cl").write_text(
        "__kernel void fill(__global int* y) { y[get_global_id(0)] = 1; }"
    )
    (folder / "fill.yaml").write_text("""
kernel: {file: fill.cl, entry: fill}
parameters: {x: [1, 2]}
launch: {block: [x], threads: [64]}
arguments: [{name: y, type: int32, size: 64, access: write}]
""")
    jobs = [ScriptedJob(folder, "return 1 + x;", range(2)).file, folder / "fill.yaml"]
    fleet.tunectl.run("submit", *jobs)

    agent.stop()
    entries = [path for path in (folder / "cache").rglob(files) if path.is_file()]
    assert len(entries) >= 2
    for entry in entries:
        os.truncate(entry, entry.stat().st_size // 2)
    fleet.start_agent("--cache-dir", folder / "cache", devices="cpu")
    for status in fleet.tunectl.json("submit", *jobs, "--remeasure"):
        assert set(statuses(fleet.tunectl.trials(status["id"])).values()) == {"ok"}


def test_a_default_baseline_that_skips_elements_gives_no_best(host, folder):
    job = float_job(folder, "if (x || i < 60) y[i] = 1;", "y[i] = 1;")
    keys = json.loads(job.read_text())
    del keys["verify"]
    job.write_text(json.dumps(keys))
    assert "baseline may be the wrong one" in host.submit(job, status=1)["message"]

    job.write_text(json.dumps(keys | {"baseline": {"x": 0}}))
    assert "leave 4 output elements unwritten" in host.run("submit", job).stdout
