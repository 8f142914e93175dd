"""What the decorator does where no server answers, and the jobs that it would write.

It runs each of its functions whose name starts with `check_`.
"""

import contextlib
import itertools
import json
import os
import sys
import tempfile
import threading
import types
from pathlib import Path
from unittest import mock

import numpy as np
import triton
import triton.language as tl
from on_card import Tensor

import tunefleet
from tunefleet.triton import _autotuner, _lookup, _nearest, _tuning

N = 64
SMALL, LARGE = (triton.Config({"BLOCK": block}, num_warps=1) for block in (16, 32))


@triton.jit
def add(y, x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(y + at) + tl.load(x + at))


def tuned(configs=(SMALL, LARGE), kernel=add, **keywords):
    """Triton's own tuning finds the last config the fastest."""
    times = itertools.count(100, -1)

    def do_bench(launch, **_):
        launch()
        return [next(times)] * 3

    return tunefleet.triton.autotune(list(configs), ["n"], do_bench=do_bench, **keywords)(kernel)


def launch(kernel, n=N, offset=0):
    """Gives the BLOCK that ran."""
    y, x = Tensor(np.zeros(N, "f4")), Tensor(np.ones(N + offset, "f4")).view(np.s_[offset:])
    kernel[lambda meta: (N // meta["BLOCK"],)](y, x, n)
    assert (y.numpy() == 1).all()
    return kernel.best_config.kwargs["BLOCK"]


def captured(kernel):
    """The Launch, and the settings."""
    with mock.patch.object(_autotuner, "find_best", return_value=0) as find_best:
        launch(kernel)
    captured, _, settings = find_best.call_args.args
    return captured, settings


def tuning_of(kernel):
    captured_launch, settings = captured(kernel)
    return _tuning.Tuning(captured_launch, _lookup.current_target(), settings)


def contents(kernel):
    with tempfile.TemporaryDirectory() as folder:
        job = json.loads(tuning_of(kernel)._write_job(Path(folder), range(2), None).read_text())
    return {each["name"]: each.get("fill", "real") for each in job["arguments"]}


def check_that_tritons_tuning_leaves_the_tensors_as_one_launch_does():
    assert launch(tuned()) == 32


def check_that_tritons_choice_for_another_key_is_not_used_if_it_is_wrong_here():
    kernel = tuned([SMALL, triton.Config({"BLOCK": 16}, num_warps=2), LARGE])
    assert launch(kernel) == 32
    error = RuntimeError("no winner")
    error.usable = [0, 1]
    with mock.patch.object(_autotuner, "find_best", side_effect=error):
        assert launch(kernel, offset=1) == 16


def check_that_nothing_is_timed_while_a_graph_is_recorded():
    kernel = tuned()
    launch(kernel)
    kernel._original._bench = None
    with mock.patch.object(_autotuner, "_is_recording_graph", return_value=True):
        assert (launch(kernel, offset=1), launch(kernel, n=2 * N)) == (32, 16)
    assert len(kernel.cache) == 1


def check_that_production_runs_the_baseline_for_a_miss():
    assert launch(tuned(wait=False, baseline=LARGE)) == 32


def check_that_a_config_stays_as_it_was_when_pruning_changes_it():
    def fit(configs, arguments, **_):
        configs[0].kwargs["BLOCK"] = arguments["n"] // 4
        return configs[:1]

    configs = [triton.Config({"BLOCK": 0}, num_warps=1), LARGE]
    kernel, blocks = tuned(configs, prune_configs_by={"early_config_prune": fit}), []
    for n in (64, 128, 64):
        kernel[lambda meta: (blocks.append(meta["BLOCK"]) or 0,)](
            *[Tensor(np.ones(1, "f4"))] * 2, n
        )
    assert blocks == [16, 32, 16]


def check_that_ranks_agree_however_each_has_chosen():
    entries = {}
    store = types.SimpleNamespace(compare_set=lambda key, _, new: entries.setdefault(key, new))
    distributed = mock.Mock(**{"distributed_c10d._get_default_store.return_value": store})
    with mock.patch.dict(sys.modules, {"torch.distributed": distributed}):
        assert launch(tuned()) == 32
        assert launch(tuned([LARGE, SMALL])) == launch(tuned(wait=False)) == 32


def check_that_a_changed_heuristic_changes_the_name():
    def name_with(warps):
        configs = [triton.Config(each.kwargs, num_warps=None) for each in (SMALL, LARGE)]
        return captured(tuned(configs, triton.heuristics({"num_warps": warps})(add)))[0].name

    assert name_with(lambda _: 1) == name_with(lambda _: 2 - 1) != name_with(lambda _: 2)


def check_that_no_job_gets_data_which_would_hide_faults():
    assert contents(tuned(upload=True)) == {"y": "random", "x": "random"}
    assert contents(tuned(reset_to_zero=["y"]))["y"] == 0
    with mock.patch.dict(os.environ, TUNEFLEET_SERVER=""):
        assert contents(tuned(restore_value=["y"]))["y"] == "real"
        assert contents(tuned(restore_value=["y"], wait=False))["y"] == "random"
    assert contents(tuned(restore_value=["y"], wait=False, upload=True))["y"] == "random"
    zeroing = triton.Config({"BLOCK": 32}, num_warps=1, pre_hook=lambda given: given["y"].zero_())
    fill = contents(tuned([SMALL, zeroing]))["y"]
    assert [eval(fill, {"config_index": index}) for index in range(2)] == [1, 0]


def check_that_a_failure_is_remembered_only_for_the_same_order_of_configs():
    def jobs_run_for(*configs):
        tuning = tuning_of(tuned(configs))
        failed = {"id": 1, "state": "failed", "message": "", "results": []}
        tuning._tune = mock.Mock(return_value=failed)
        tuning._trials = lambda _: {0: {"status": "ok", "metrics": {}}}
        with contextlib.suppress(_tuning.NoWinnerError):
            tuning.wait_for_best()
        return tuning._tune.call_count

    orders = [(SMALL, LARGE), (SMALL, LARGE), (LARGE, SMALL)]
    assert [jobs_run_for(*order) for order in orders] == [1, 0, 1]


def check_that_an_unverified_best_is_taken_only_if_all_tensors_are_scratch():
    answer = tunefleet.Answer(config=captured(tuned())[0].values[1], match="exact")
    with mock.patch.object(_lookup, "get_best_config", return_value=answer):
        assert launch(tuned()) == launch(tuned(wait=False)) == launch(tuned(scratch=["y"])) == 16
        assert launch(tuned(scratch=["x", "y"])) == 32


def check_that_overlapping_first_launches_and_forks_keep_the_switch_interval():
    def hash_until_told():
        has_begun.set()
        may_end.wait()

    def hash_for_longer():
        may_end.set()
        first.join()

    sys.setswitchinterval(0.005)
    has_begun, may_end = threading.Event(), threading.Event()
    first = threading.Thread(target=_autotuner._hash_briskly, args=[hash_until_told])
    with mock.patch.object(_autotuner, "_first_hashing", threading.Lock()):
        first.start()
        has_begun.wait()
        if (child := os.fork()) == 0:
            os._exit(sys.getswitchinterval() != 0.005)
        _autotuner._hash_briskly(hash_for_longer)
        hash_for_longer()
    assert (sys.getswitchinterval(), os.waitpid(child, 0)[1]) == (0.005, 0)


def check_that_the_nearest_config_must_fit():
    def fits(old, new, **config):
        return (
            _nearest._distance({"workload": {"n": old}, "config": config}, {"n": new}) is not None
        )

    assert fits(192, 256, BLOCK=64, num_stages=3)
    assert not fits(192, 200, BLOCK=64)
    assert not fits(200, 300, BLOCK=64, SPLITS=4)


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
        print(name)
