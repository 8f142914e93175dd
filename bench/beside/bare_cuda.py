"""Compiles and runs CUDA kernels with no tuner in between, on the first card."""

import ctypes
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np  # type: ignore[import-not-found, unused-ignore]

from beside.cases import Case, Config

LAUNCHES_IN_SAMPLE = 10  # Back to back, so that neither the events nor a launch's latency count.


def checked(result: tuple[Any, ...]) -> Any:
    """What a call of NVIDIA's bindings gives besides its status."""
    if int(result[0]) != 0:
        raise RuntimeError(f"CUDA: {result[0]!r}")
    return result[-1]


class CudaRig:
    def __init__(self, case: Case) -> None:
        self._driver = driver = importlib.import_module("cuda.bindings.driver")
        self._case = case
        checked(driver.cuInit(0))
        self._card = checked(driver.cuDeviceGet(0))
        checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(self._card))))
        self._events = [checked(driver.cuEventCreate(0)) for _ in range(2)]
        arguments = case.arguments()
        self._answer = case.answer(arguments)
        self._values = [self._on_card(each) for each in arguments]

    def _on_card(self, argument: Any) -> Any:
        if not isinstance(argument, np.ndarray):
            return int(argument)
        address = checked(self._driver.cuMemAlloc(argument.nbytes))
        checked(self._driver.cuMemcpyHtoD(address, argument, argument.nbytes))
        return address

    def _compile(self, source: str) -> bytes:
        nvrtc = importlib.import_module("cuda.bindings.nvrtc")
        attribute = self._driver.CUdevice_attribute
        major, minor = (
            checked(self._driver.cuDeviceGetAttribute(part, self._card))
            for part in (
                attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        # Line information changes no instruction, and the double of the driver needs it.
        options = [f"--gpu-architecture=sm_{major}{minor}".encode(), b"-lineinfo"]
        program = checked(nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], []))
        checked(nvrtc.nvrtcCompileProgram(program, len(options), options))
        cubin = bytes(checked(nvrtc.nvrtcGetCUBINSize(program)))
        checked(nvrtc.nvrtcGetCUBIN(program, cubin))
        return cubin

    def build(self, config: Config) -> Callable[[], float]:
        """Also requires the right output."""
        driver, case = self._driver, self._case
        cubin = np.frombuffer(self._compile(case.source(config)), np.uint8)
        module = checked(driver.cuModuleLoadData(cubin.ctypes.data))
        function = checked(driver.cuModuleGetFunction(module, case.entry.encode()))
        block, threads = case.launch("block", config), case.launch("threads", config)
        grid = [count // size for count, size in zip(threads, block, strict=True)]
        types = [ctypes.c_int if isinstance(each, int) else None for each in self._values]
        arguments = tuple(self._values), tuple(types)
        start, end = self._events

        def launch() -> float:
            checked(driver.cuEventRecord(start, 0))
            for _ in range(LAUNCHES_IN_SAMPLE):
                checked(driver.cuLaunchKernel(function, *grid, 1, *block, 1, 0, 0, arguments, 0))
            checked(driver.cuEventRecord(end, 0))
            checked(driver.cuCtxSynchronize())
            return float(checked(driver.cuEventElapsedTime(start, end))) / LAUNCHES_IN_SAMPLE

        output = np.full_like(self._answer, np.nan)
        checked(driver.cuMemcpyHtoD(self._values[0], output, output.nbytes))
        launch()
        checked(driver.cuMemcpyDtoH(output, self._values[0], output.nbytes))
        if not np.allclose(output, self._answer, rtol=1e-3):
            raise RuntimeError(f"the output of {config} is wrong")
        return launch
