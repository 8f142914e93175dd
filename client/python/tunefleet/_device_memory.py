"""Copies the memory of PyTorch's, CuPy's and other arrays that are on a GPU."""

import ctypes
import functools
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Span:
    """The addresses from an array's lowest element to the end of its highest."""

    array: Any
    start: int
    end: int


def span_of(array: Any, address: int, shape: Any, stride_bytes: Any, item_bytes: int) -> Span:
    if 0 in shape:
        return Span(array, address, address)
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, stride_bytes, strict=True)]
    start = address + sum(reach for reach in reaches if reach < 0)
    return Span(array, start, start + sum(map(abs, reaches)) + item_bytes)


def overlapping(spans: Iterable[Span]) -> list[list[Span]]:
    """All of them, in groups without gaps. Each group's first starts lowest."""
    groups: list[list[Span]] = []
    end = 0
    for span in sorted(spans, key=lambda span: span.start):
        if span.start == span.end:
            groups.insert(0, [span])
            continue
        if span.start >= end:
            groups.append([])
        groups[-1].append(span)
        end = max(end, span.end)
    return groups


def is_torch_tensor(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def read(group: list[Span], start: int) -> np.ndarray[Any, Any]:
    """The bytes from `start` to the group's end, once all that was queued has run."""
    memory = np.zeros(max(span.end for span in group) - start, np.uint8)
    for span in group:
        part = memory[span.start - start : span.end - start]
        if part.size > 0:
            (_read_with_torch if is_torch_tensor(span.array) else _read_with_driver)(span, part)
    return memory


def _read_with_torch(span: Span, part: np.ndarray[Any, Any]) -> None:
    torch = sys.modules["torch"]
    storage = span.array.untyped_storage()
    source = torch.empty(0, dtype=torch.uint8, device=span.array.device)
    source.set_(storage, span.start - storage.data_ptr(), (part.size,))
    torch.from_numpy(part).copy_(source)


def _read_with_driver(span: Span, part: np.ndarray[Any, Any]) -> None:
    _call("cuCtxSynchronize")
    places = ctypes.c_void_p(part.ctypes.data), ctypes.c_uint64(span.start)
    _call("cuMemcpyDtoH_v2", *places, ctypes.c_size_t(part.size))


def free_bytes() -> int:
    """On the current GPU."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        return int(torch.cuda.mem_get_info()[0])
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    _call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return free.value


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: Any) -> None:
    if result := getattr(_driver(), name)(*arguments):
        raise OSError(f"the CUDA driver's {name} gave error {result}")
