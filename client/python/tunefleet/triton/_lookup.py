"""Finds a launch's stored best. It is all that a process needs for a key that is tuned."""

import functools
import json
import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import triton

from tunefleet import _library
from tunefleet._lookup import get_best_config
from tunefleet.triton._launch import Launch
from tunefleet.triton._source import CaptureError

PROFILE = "time_ms"
_DEADLINE_MS = {True: 3000, False: 250}  # By whether a miss would be waited for.


class Settings(NamedTuple):
    """As the keywords of `autotune`, with the environment's part filled in."""

    server: str
    wait: bool
    upload: bool
    bests: str
    baseline: Any
    scratch: Collection[str]
    has_ranges: bool
    reset_to_zero: Collection[str]
    restore_value: Collection[str]

    def is_baseline(self, config: Any) -> bool:
        return self.baseline is not None and bool(config == self.baseline)


class Target(NamedTuple):
    backend: str
    architecture: str
    device_index: int
    toolkit: str = f"triton {triton.__version__}"


def current_target() -> Target:
    driver = triton.runtime.driver.active
    target = driver.get_current_target()
    if target.backend not in ("cuda", "hip"):
        raise CaptureError(f"Tunefleet has no backend {target.backend}")
    return Target(target.backend, str(target.arch), driver.get_current_device())


def home() -> Path:
    return Path(os.environ.get("TUNEFLEET_HOME") or Path.home() / ".local/share/tunefleet")


@functools.cache
def say_once(message: str) -> None:
    import logging  # Slow to import, and seldom needed.

    # Not a warning, which a program may have turned into an exception.
    logging.getLogger("tunefleet").warning("tunefleet: %s", message)


class UnverifiedError(Exception):
    """The key has been tuned, but a config that does nothing could have won."""

    runs_first = True

    def __init__(self, launch: Launch) -> None:
        super().__init__(
            f"no config of {launch.kernel['entry']} could be verified, since it leaves its tensors "
            "as they were. To take the fastest all the same, name all its tensors in `scratch`"
        )


def verifies(launch: Launch, settings: Settings) -> bool:
    """False if the user has said that every tensor may differ from config to config."""
    return not (settings.scratch and launch.tensor_names <= set(settings.scratch))


def find_best(launch: Launch, target: Target, settings: Settings) -> int | None:
    """The index of its config: by the server, the shipped file, or what was tuned in private.

    Raises UnverifiedError if the only best is not to be trusted.
    """
    _library.load()
    sources: list[dict[str, Any]] = [{"deadline_ms": _DEADLINE_MS[settings.wait]}]
    files = [settings.bests, home() / "bests" if settings.server else ""]
    sources += [{"deadline_ms": 0, "bests_path": file} for file in files if file]
    is_tuned = False
    for source in sources:
        answer = get_best_config(
            launch.name,
            specialize=launch.workload,
            backend=target.backend,
            device_index=target.device_index,
            toolkit=target.toolkit,
            profile=PROFILE,
            accept="exact",
            server=settings.server,
            **source,
        )
        if answer.match != "exact":
            continue
        if answer.verified or not verifies(launch, settings):
            return launch.index_of(answer.config)
        is_tuned = True
    if is_tuned:
        raise UnverifiedError(launch)
    return None


def agreed_with_ranks(launch: Launch, index: int) -> int:
    """The choice of the first rank that came to this key. No rank waits for another."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return index
    try:
        store = distributed.distributed_c10d._get_default_store()
        key = f"tunefleet/{current_target().architecture}/{launch.name}"
        # By its values, since the name does not depend on the order of the configs.
        agreed = launch.index_of(
            json.loads(store.compare_set(key, "", json.dumps(launch.values[index])))
        )
    except Exception as error:
        say_once(f"the ranks cannot agree on configs: {error}")
        return index
    return index if agreed is None else agreed
