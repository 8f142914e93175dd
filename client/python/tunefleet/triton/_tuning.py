"""Finds the config for a launch whose key has no best yet."""

import contextlib
import fcntl
import json
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from tunefleet import _device_memory
from tunefleet._tunectl import Error
from tunefleet.triton._launch import Launch
from tunefleet.triton._lookup import (
    PROFILE,
    Settings,
    Target,
    UnverifiedError,
    find_best,
    home,
    say_once,
    verifies,
)
from tunefleet.triton._nearest import stored_bests
from tunefleet.triton._service import Service, name_of_device
from tunefleet.triton._tensors import Tensors

# A worker has its own context, the tensors, and a copy to restore them from.
_WORKER_BYTES = 512 << 20
_FAILURE_KEPT_S = 24 * 3600
_LONGEST_WAIT_FOR_OTHERS_S = 1800
_MOST_NAMED_CONFIGS = 8
_DOUBTED_BASELINE = "the baseline may be the wrong one"  # In a failed job's message.
_OVERWRITTEN = "overwritten_elements"  # A config writes these, and the baseline does not.
_DIFFERENCE = re.compile(r"(\w+)\[\d+\] is (\S+), but the baseline has ([^\s,;]+)")

Trials = dict[int, dict[str, Any]]  # By the index of their config.


class NoWinnerError(Error):
    """`usable` are the configs that may run. Triton times them, unless `runs_first`."""

    def __init__(self, message: str, usable: list[int], runs_first: bool = False) -> None:
        super().__init__(message)
        self.usable, self.runs_first = usable, runs_first


class Tuning:
    def __init__(self, launch: Launch, target: Target, settings: Settings) -> None:
        self._launch, self._target, self._settings = launch, target, settings
        self._tensors = Tensors(settings)
        self._all = range(len(launch.configs))
        named = (n for n, config in enumerate(launch.configs) if settings.is_baseline(config))
        self._baseline = next(named, None)
        launch.job(self._all, self._tensors)  # It finds the tensors, and what cannot be captured.
        self._sends_contents = settings.upload or not settings.server
        is_private = not self._sends_contents and not self._tensors.are_all_floats
        self._sends_contents |= is_private
        # Whoever does not wait cannot try again if the data turn out to hide faults.
        self._sends_floats = self._sends_contents and settings.wait
        self._service = Service("" if is_private else settings.server)
        self._device = name_of_device(target.backend, target.device_index)

    def wait_for_best(self) -> int:
        """Raises Error if there is none."""
        with self._own_turn() as note:
            try:
                index = find_best(self._launch, self._target, self._settings)
            except UnverifiedError:
                self._recall_failure(note)
                raise
            if index is not None:
                return index
            self._recall_failure(note)
            self._require_room()
            status = self._tune()
            if status["state"] == "succeeded":
                # Another process's job may have ended first, and all should run the same config.
                index = find_best(self._launch, self._target, self._settings)
                if index is None and self._is_unverified(status):
                    raise UnverifiedError(self._launch)
                if index is None:
                    index = self._launch.index_of(status["results"][0]["config"])
                if index is not None:
                    return index
            trials = self._trials(status["id"])
            failure = self._failure(status, trials)
            if status["state"] == "failed" and not _having("machine_error", trials):
                reasons = [str(failure), failure.usable, failure.runs_first]
                note.write_text(json.dumps([*reasons, self._launch.values]))
            raise failure

    def _recall_failure(self, note: Path) -> None:
        if note.stat().st_size and time.time() - note.stat().st_mtime < _FAILURE_KEPT_S:
            *reasons, configs = json.loads(note.read_text())
            if configs == self._launch.values:  # In another order, another is the first.
                raise NoWinnerError(*reasons)

    def submit_for_later(self) -> None:
        """Copies the tensors now, and leaves the rest to a thread."""
        self._require_room()
        folder = Path(tempfile.mkdtemp(prefix="tunefleet-"))

        def submit(file: Path) -> None:
            try:
                self._service.submit(file, "--priority=-100")
            except Error as error:
                say_once(f"a miss is not being tuned: {error}")
            finally:
                shutil.rmtree(folder)

        try:
            file = self._write_job(folder, self._all, self._baseline)
            threading.Thread(target=submit, args=[file]).start()
        except BaseException:
            shutil.rmtree(folder)
            raise

    def _require_room(self) -> None:
        if self._service.address:
            return
        if _device_memory.free_bytes() < _WORKER_BYTES + 2 * self._tensors.size_bytes:
            raise Error("the GPU has no memory left for a worker")

    @contextlib.contextmanager
    def _own_turn(self) -> Iterator[Path]:
        """One of this machine's processes tunes a key. The file keeps why that failed."""
        place = f"{self._device} {self._target.toolkit}".replace("/", "_")
        note = home() / "triton" / place / self._launch.name
        note.parent.mkdir(parents=True, exist_ok=True)
        deadline = time.monotonic() + _LONGEST_WAIT_FOR_OTHERS_S
        with note.open("a") as file:
            while time.monotonic() < deadline:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.1)
            try:
                yield note
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # A forked child may have it open too.

    def _tune(self) -> dict[str, Any]:
        """The status of the job that decides."""
        indices, baseline = self._unbeaten()
        status = self._run(indices, baseline)
        if self._sends_floats and self._is_unverified(status):
            # The outputs held the right values already, so doing nothing would have passed.
            self._sends_floats, indices, baseline = False, self._all, self._baseline
            status = self._run(indices, baseline)
        if not status["trials"]["failed"]:
            return status
        trials = self._trials(status["id"])
        while self._tensors.keep_zeros(_skipped_zeros(trials)):
            status = self._run(indices, baseline)
            trials = self._trials(status["id"])
        agreeing, others = _having("ok", trials), _having("wrong_result", trials)
        # An earlier job's baseline stays when another config is put before it.
        is_doubtful = 0 in others or (baseline is None and len(others) >= len(agreeing))
        if is_doubtful and self._baseline is None and status["state"] == "succeeded":
            say_once(
                f"these configs of {self._launch.kernel['entry']} disagree with the first that ran "
                f"{self._named(agreeing[:1])}, and are left out: {self._named(others)}. If that "
                "one is wrong, give autotune a `baseline`"
            )
        return status

    def _is_unverified(self, status: dict[str, Any]) -> bool:
        is_blind = any(each["verified"] == "none" for each in status["results"])
        return is_blind and verifies(self._launch, self._settings)

    def _run(self, indices: Collection[int], baseline: int | None) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(prefix="tunefleet-") as folder:
            file = self._write_job(Path(folder), indices, baseline)
            return self._service.run(file, self._device, self._target.toolkit)

    def _trials(self, job_id: int) -> Trials:
        """Of the configs that are still listed. The baseline's is the first that is ok."""
        trials = self._service.ask("trials", job_id) or []
        indexed = ((self._launch.index_of(trial["config"]), trial) for trial in trials)
        return {index: trial for index, trial in indexed if index is not None}

    def _write_job(self, folder: Path, indices: Collection[int], baseline: int | None) -> Path:
        job = self._launch.job(indices, self._tensors)
        job["arguments"] = self._tensors.arguments(
            folder, real_floats=self._sends_floats, real_integers=self._sends_contents
        )
        job["targets"] = [f"{self._device} with {self._target.toolkit}"]
        job["search"] = {"strategy": "auto" if self._settings.has_ranges else "brute_force"}
        if baseline is not None:
            job["baseline"] = self._launch.values[baseline]
        (folder / "job.json").write_text(json.dumps(job))
        return folder / "job.json"

    def _unbeaten(self) -> tuple[Collection[int], int | None]:
        """Without the configs that have lost, for this key, to one that is still listed.

        It also gives the baseline, which is the one that those were verified against.
        """
        launch, baseline = self._launch, self._baseline
        winners: set[int] = set()
        tried: Trials = {}
        for best in stored_bests(launch, self._target, self._service):
            winner = launch.index_of(best["config"])
            if best["workload"] != launch.workload or winner is None:
                continue
            place = ["--device", self._device, "--toolkit", self._target.toolkit, "--browsing"]
            served = self._service.ask("best", best["job_name"], *place, "--profile", PROFILE)
            winners.add(winner)
            tried |= self._trials(served["job_id"]) if served else {}
        agreeing = _having("ok", tried)
        losers = set(tried) - {
            *_having("timeout", tried),
            *_having("bad_timing", tried),
            *_having("machine_error", tried),
        }
        if baseline is None:
            doubters = len(_having("wrong_result", tried)) + len(self._all) - len(losers)
            if not agreeing or doubters > len(agreeing):  # Most may disagree with the first now.
                return self._all, None
            baseline = agreeing[0]
        return set(self._all) - (losers - winners - {baseline}), baseline

    def _failure(self, status: dict[str, Any], trials: Trials) -> NoWinnerError:
        message = f"job {status['id']} has no winner: {status['message'] or status['state']}"
        agreeing, others = _having("ok", trials), _having("wrong_result", trials)
        if not agreeing:  # Then the copy of the launch is at fault.
            return NoWinnerError(message, list(self._all))
        if not others and _DOUBTED_BASELINE not in message:
            faulty = _having("crashed", trials) + _having("timeout", trials)
            return NoWinnerError(message, [index for index in self._all if index not in faulty])
        if others and _DOUBTED_BASELINE in message:
            message = (
                f"in job {status['id']}, these configs disagree with the first "
                f"{self._named(agreeing[:1])}: {self._named(others)}"
            )
        fullest = max(trials, key=lambda index: trials[index]["metrics"].get(_OVERWRITTEN, 0))
        if self._baseline is None and _OVERWRITTEN in trials[fullest]["metrics"]:
            message += f". The first skips elements that {self._named([fullest])} writes"
            agreeing = [fullest]
        message += (
            ". Nothing is stored. Give autotune a `baseline` that is right, or name in `scratch` "
            "the tensors that may differ"
        )
        return NoWinnerError(message, agreeing, runs_first=True)

    def _named(self, indices: list[int]) -> str:
        names = [f"({self._launch.configs[index]})" for index in indices[:_MOST_NAMED_CONFIGS]]
        rest = len(indices) - len(names)
        return ", ".join(names) + (f" and {rest} more" if rest else "")


def _having(status: str, trials: Trials) -> list[int]:
    return [index for index, trial in trials.items() if trial["status"] == status]


def _skipped_zeros(trials: Trials) -> set[str]:
    """The buffers in which the baseline or a config stores a zero that the other does not."""
    buffers = set()
    for trial in trials.values():
        if trial["status"] == "wrong_result" and (found := _DIFFERENCE.search(trial["message"])):
            buffer, own, baselines = found.groups()
            if (own if _OVERWRITTEN in trial["metrics"] else baselines) in ("0", "-0"):
                buffers.add(buffer)
    return buffers
