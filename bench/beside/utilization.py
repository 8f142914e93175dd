"""The share of time in which an NVIDIA card runs a kernel, as NVML counts it."""

import ctypes
import statistics
import threading
import time
from contextlib import suppress

PERIOD_S = 0.05  # NVML's own count is over the last 1/6 to 1 s, by the card.


class Utilization:
    """Reads the card while it is entered. It opens no CUDA context."""

    def __init__(self, uuid: str) -> None:
        self._uuid = uuid
        self._readings: list[tuple[float, int]] = []
        self._done = threading.Event()
        self._reader = threading.Thread(target=self._read)

    def __enter__(self) -> "Utilization":
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._reader.join()

    def percent(self, start: float, seconds: float) -> float | None:
        """The mean from a reading of time.monotonic() on. None if NVML does not tell, as in MIG."""
        within = [busy for at, busy in self._readings if start <= at <= start + seconds]
        return statistics.fmean(within) if within else None

    def _read(self) -> None:
        with suppress(OSError):
            nvml = ctypes.CDLL("libnvidia-ml.so.1")
            card, rates = ctypes.c_void_p(), (ctypes.c_uint * 2)()  # Of kernels, and of memory.
            if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetHandleByUUID(
                self._uuid.encode(), ctypes.byref(card)
            ):
                return
            while not self._done.wait(PERIOD_S):
                if nvml.nvmlDeviceGetUtilizationRates(card, rates) == 0:
                    self._readings.append((time.monotonic(), rates[0]))
