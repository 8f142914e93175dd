"""Compiles and runs kernels with no tuner in between. Call these in a fresh process."""

import ctypes
import importlib
import random
import resource
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict

import numpy as np  # type: ignore[import-not-found, unused-ignore]

from beside.bare_cuda import CudaRig
from beside.cases import Case, Config, key_of

Launch = Callable[[], float]  # Runs a config once, and gives its time in milliseconds.


class OpenClRig:
    def __init__(self, case: Case) -> None:
        self._cl = cl = importlib.import_module("pyopencl")
        warnings.simplefilter("ignore", cl.CompilerWarning)
        self._case = case
        self._context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self._queue = cl.CommandQueue(self._context, properties=profiling)
        self.arguments = case.arguments()
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self._on_device = [
            cl.Buffer(self._context, flags, hostbuf=each) if isinstance(each, np.ndarray) else each
            for each in self.arguments
        ]
        self._kernels: dict[str, Any] = {}

    def load_compiler(self) -> None:
        """Pays what a process's first build costs beyond the others."""
        self._cl.Program(self._context, f"__kernel void k{time.time_ns()}() {{}}").build()

    def build(self, config: Config) -> Launch:
        """PoCL compiles the rest at the first launch."""
        source = self._case.source(config)
        if source not in self._kernels:
            program = self._cl.Program(self._context, source).build()
            self._kernels[source] = self._cl.Kernel(program, self._case.entry)
            self._kernels[source].set_args(*self._on_device)
        shape = self._case.launch("threads", config), self._case.launch("block", config)

        def launch() -> float:
            event = self._cl.enqueue_nd_range_kernel(self._queue, self._kernels[source], *shape)
            event.wait()
            return float(event.profile.end - event.profile.start) / 1e6

        return launch

    def take_output(self) -> Any:
        """Leaves NaN in its place."""
        output = np.empty_like(self.arguments[0])
        self._cl.enqueue_copy(self._queue, output, self._on_device[0])
        self._cl.enqueue_copy(self._queue, self._on_device[0], np.full_like(output, np.nan))
        return output


class HostRig:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._arguments = case.arguments()

    def build(self, config: Config) -> Launch:
        folder = Path(tempfile.mkdtemp(dir=".")).resolve()
        (folder / "kernel.c").write_text(self._case.source(config))
        command = ["gcc", "-O3", "-fopenmp", "-fPIC", "-shared", "kernel.c", "-o", "kernel.so"]
        subprocess.run(command, cwd=folder, check=True)
        function = ctypes.CDLL(str(folder / "kernel.so"))[self._case.entry]
        function.restype = ctypes.c_float
        values = [
            ctypes.c_void_p(each.ctypes.data) if isinstance(each, np.ndarray) else int(each)
            for each in self._arguments
        ]
        return lambda: float(function(*values))


def rig_for(case: Case) -> CudaRig | OpenClRig | HostRig:
    if case.is_cuda:
        return CudaRig(case)
    return OpenClRig(case) if case.is_opencl else HostRig(case)


def cpu_seconds(whose: int) -> float:
    usage = resource.getrusage(whose)
    return usage.ru_utime + usage.ru_stime


def all_cpu_seconds() -> float:
    return cpu_seconds(resource.RUSAGE_SELF) + cpu_seconds(resource.RUSAGE_CHILDREN)


class BareCost(TypedDict):
    compile_cpu_seconds: float
    run_seconds: float


def bare_cost(case: Case) -> BareCost:
    """Of compiling every config, and of running each once."""
    rig = rig_for(case)
    cost: BareCost = {"compile_cpu_seconds": 0, "run_seconds": 0}
    for config in case.configs():
        start, children = all_cpu_seconds(), cpu_seconds(resource.RUSAGE_CHILDREN)
        launch = rig.build(config)
        launch()
        middle = all_cpu_seconds()
        cost["run_seconds"] += launch() / 1e3
        if case.is_opencl:  # The first launch has compiled, and then done what the second does.
            cost["compile_cpu_seconds"] += (middle - start) - (all_cpu_seconds() - middle)
        else:  # OpenMP's threads spin after a run, which is no compiler's time.
            cost["compile_cpu_seconds"] += cpu_seconds(resource.RUSAGE_CHILDREN) - children
    return cost


def sample_in_turns(case: Case, configs: list[Config], seconds: float) -> dict[str, list[float]]:
    """Each config's times. They take turns, so that drift hits all alike."""
    rig = rig_for(case)
    launches = {key_of(config): rig.build(config) for config in configs}
    samples: dict[str, list[float]] = {key: [] for key in launches}
    for launch in launches.values():
        launch()
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for key, launch in random.sample(list(launches.items()), len(launches)):
            launch()  # Its code and data are then in the caches.
            samples[key].append(launch())
    return samples


def time_in_turns(case: Case, configs: list[Config], seconds: float) -> dict[str, float]:
    samples = sample_in_turns(case, configs, seconds)
    return {key: statistics.median(times) for key, times in samples.items()}
