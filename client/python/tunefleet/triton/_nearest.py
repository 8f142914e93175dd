"""The stored bests of a kernel, and which of them may stand in for a key that has none."""

import contextlib
import functools
import itertools
import json
import math
from pathlib import Path
from typing import Any

from tunefleet._tunectl import Error
from tunefleet.triton._launch import Launch
from tunefleet.triton._lookup import PROFILE, Settings, Target, home
from tunefleet.triton._service import Service, name_of_device

_LONGEST_LISTING_S = 0.5  # Where it must not wait.
_NOT_TILES = ("num_warps", "num_stages", "maxnreg", "waves_per_eu")


def stored_bests(launch: Launch, target: Target, service: Service, **options: Any) -> list[Any]:
    """The kernel's verified ones, for all keys on this target."""
    kernel_hash = _hash_of(json.dumps(launch.kernel))
    device = name_of_device(target.backend, target.device_index)
    flags = ["--device", device, "--toolkit", target.toolkit, "--profile", PROFILE]
    bests = (service.ask("export", kernel_hash, *flags, **options) or {}).get("bests", [])
    return [best for best in bests if best["verified"] != "none"]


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
                and best["profile"] == PROFILE
                and best["verified"] != "none"
                and best["device"] == name_of_device(target.backend, target.device_index)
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
    numbers = [
        each
        for name, each in best["config"].items()
        if type(each) is int and each > 1 and name not in _NOT_TILES
    ]
    tiles = numbers + [a * b for a, b in itertools.combinations(numbers, 2)]
    distance = 0.0
    for name, new in workload.items():
        old = best["workload"][name]
        if old == new:
            continue
        if type(old) is not int or type(new) is not int or min(old, new) < 1:
            return None
        if any(old <= tile < new or (old % tile == 0 and new % tile) for tile in tiles):
            return None
        distance += abs(math.log(new / old))
    return distance
