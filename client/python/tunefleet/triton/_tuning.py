"""Finds the config for a launch whose key has no best yet."""

import contextlib
import fcntl
import functools
import itertools
import json
import math
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tunefleet import _device_memory
from tunefleet._tunectl import Error
from tunefleet.triton._launch import Launch
from tunefleet.triton._lookup import Settings, Target, find_best, home, say_once
from tunefleet.triton._service import Service, name_of_device
from tunefleet.triton._tensors import Tensors

# A worker has its own context, the tensors, and a copy to restore them from.
_WORKER_BYTES = 512 << 20
_FAILURE_KEPT_S = 24 * 3600
_LONGEST_WAIT_FOR_OTHERS_S = 1800
_LONGEST_LISTING_S = 0.5  # Where it must not wait.


class NoWinnerError(Error):
    """`usable` are the configs that nothing speaks against."""

    def __init__(self, message: str, usable: list[int]) -> None:
        super().__init__(message)
        self.usable = usable


class Tuning:
    def __init__(self, launch: Launch, target: Target, settings: Settings) -> None:
        self._launch, self._target, self._settings = launch, target, settings
        self._tensors = Tensors()
        self._all = range(len(launch.configs))
        is_listed = settings.baseline is not None and settings.baseline in launch.configs
        self._baseline = launch.configs.index(settings.baseline) if is_listed else None
        self._job = launch.job(self._all, self._tensors)
        self._sends_contents = settings.upload or not settings.server
        is_private = not self._sends_contents and not self._tensors.are_all_floats
        self._sends_contents |= is_private
        self._service = Service("" if is_private else settings.server)
        self._device = name_of_device(target.backend, target.index)

    def wait_for_best(self) -> int:
        """Raises Error if there is none."""
        with self._own_turn() as note:
            if (index := find_best(self._launch, self._target, self._settings)) is not None:
                return index
            if note.stat().st_size and time.time() - note.stat().st_mtime < _FAILURE_KEPT_S:
                raise NoWinnerError(*json.loads(note.read_text()))
            self._require_room()
            with tempfile.TemporaryDirectory(prefix="tunefleet-") as folder:
                file = self._write_job(Path(folder), self._unbeaten())
                status = self._service.run(file, self._device, self._target.toolkit)
            if status["state"] == "succeeded":
                # Another process's job may have ended first, and all should run the same config.
                index = find_best(self._launch, self._target, self._settings)
                if index is None:
                    index = self._launch.index_of(status["results"][0]["config"])
                if index is not None:
                    return index
            trials = self._service.ask("trials", status["id"])
            failure = self._failure(status, trials)
            if status["state"] == "failed" and "machine_error" not in (t["status"] for t in trials):
                note.write_text(json.dumps([str(failure), failure.usable]))
            raise failure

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
            threading.Thread(target=submit, args=[self._write_job(folder, self._all)]).start()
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

    def _write_job(self, folder: Path, indices: Any) -> Path:
        launch, settings = self._launch, self._settings
        job = self._job if len(indices) == len(self._all) else launch.job(indices, self._tensors)
        job = job | {
            "arguments": self._tensors.arguments(
                settings.scratch, folder if self._sends_contents else None
            ),
            "targets": [f"{self._device} with {self._target.toolkit}"],
            "search": {"strategy": "auto" if settings.has_ranges else "brute_force"},
        }
        if self._baseline is not None:
            job["baseline"] = launch.values[self._baseline]
        (folder / "job.json").write_text(json.dumps(job))
        return folder / "job.json"

    def _unbeaten(self) -> set[int]:
        """Leaves out the configs that have lost, for this key, to one that is still listed."""
        launch = self._launch
        winners, losers = set(), set()
        for best in stored_bests(launch, self._target, self._service):
            winner = launch.index_of(best["config"])
            if best["workload"] != launch.workload or winner is None:
                continue
            place = ["--device", self._device, "--toolkit", self._target.toolkit, "--browsing"]
            served = self._service.ask("best", best["job_name"], *place)
            trials = (served and self._service.ask("trials", served["job_id"])) or []
            # The others were verified against the first that ran, so new ones are too.
            first = next((trial for trial in trials if trial["status"] == "ok"), best)
            if self._baseline is None:
                self._baseline = launch.index_of(first["config"])
            winners.add(winner)
            losers |= {
                launch.index_of(trial["config"])
                for trial in trials
                if trial["status"] not in ("timeout", "bad_timing", "machine_error")
            }
        return set(self._all) - (losers - winners - {self._baseline})

    def _failure(self, status: dict[str, Any], trials: list[dict[str, Any]]) -> NoWinnerError:
        statuses = {self._launch.index_of(trial["config"]): trial["status"] for trial in trials}
        message = f"job {status['id']} has no winner: {status['message'] or status['state']}"
        if "ok" not in statuses.values():  # Then the copy of the launch is at fault.
            return NoWinnerError(message, list(self._all))
        if "wrong_result" not in statuses.values():
            faults = ("crashed", "timeout")
            return NoWinnerError(message, [n for n in self._all if statuses.get(n) not in faults])
        message += (
            ". Only the configs that agree with the first are used. Give autotune a `baseline` "
            "that is right, or name in `scratch` the tensors that may differ"
        )
        return NoWinnerError(message, [n for n in self._all if statuses.get(n) == "ok"])


def stored_bests(launch: Launch, target: Target, service: Service, **options: Any) -> list[Any]:
    """The kernel's, for all keys on this target."""
    kernel_hash = _hash_of(json.dumps(launch.kernel))
    device = name_of_device(target.backend, target.index)
    flags = ["--device", device, "--toolkit", target.toolkit]
    return list((service.ask("export", kernel_hash, *flags, **options) or {}).get("bests", []))


@functools.cache
def _hash_of(kernel: str) -> str:
    return Service("").hash_of(json.loads(kernel))


def nearest_safe(launch: Launch, target: Target, settings: Settings) -> int | None:
    """The winner of the nearest key whose sizes fit that config as this key's do."""
    bests = []
    with contextlib.suppress(Error):
        kernel_hash = _hash_of(json.dumps(launch.kernel))
        files = [*(home() / "bests").glob(f"*{kernel_hash[3:]}*"), Path(settings.bests)]
        for file in filter(Path.is_file, files):
            bests += [
                best
                for best in json.loads(file.read_bytes())["bests"]
                if (best["kernel_hash"], best["toolkit"]) == (kernel_hash, target.toolkit)
                and best["device"] == name_of_device(target.backend, target.index)
            ]
        if settings.server:
            service = Service(settings.server)
            bests += stored_bests(launch, target, service, timeout_s=_LONGEST_LISTING_S)
    candidates = [
        (distance, index)
        for best in bests
        if (index := launch.index_of(best["config"])) is not None
        and (distance := _distance(best, launch.workload)) is not None
    ]
    return min(candidates)[1] if candidates else None


def _distance(best: dict[str, Any], workload: dict[str, Any]) -> float | None:
    """None unless each tile that divides or covers one of its sizes does so for `workload` too."""
    if best["workload"].keys() != workload.keys():
        return None
    numbers = [each for each in best["config"].values() if type(each) is int and each > 1]
    tiles = numbers + [a * b for a, b in itertools.combinations(numbers, 2)]
    distance = 0.0
    for name, new in workload.items():
        old = best["workload"][name]
        if old == new:
            continue
        if type(old) is not int or type(new) is not int or min(old, new) < 1:
            return None
        if any(old <= tile < new for tile in numbers):
            return None
        if any(old % tile == 0 and new % tile for tile in tiles):
            return None
        distance += abs(math.log(new / old))
    return distance
