"""Fresh Python processes whose compiler caches are empty."""

import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0))


def enter(folder: str, pocl_cache: Path | None) -> None:
    os.chdir(folder)
    os.environ["XDG_CACHE_HOME"] = os.environ["CUDA_CACHE_PATH"] = folder
    os.environ["POCL_CACHE_DIR"] = str(pocl_cache or Path(folder, "pocl"))


@contextmanager
def fresh_processes(count: int, pocl_cache: Path | None = None) -> Iterator[ProcessPoolExecutor]:
    with (
        tempfile.TemporaryDirectory(prefix="tunefleet-bench-") as folder,
        ProcessPoolExecutor(
            count, multiprocessing.get_context("spawn"), enter, (folder, pocl_cache)
        ) as pool,
    ):
        yield pool


def in_fresh_process(work: Callable[..., Result], *arguments: object) -> Result:
    with fresh_processes(1) as pool:
        return pool.submit(work, *arguments).result()
