"""Gives NumPy copies of PyTorch's and CuPy's arrays, with the same strides and overlaps."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tunefleet._device_memory import Span, is_torch_tensor, overlapping, read, span_of

# The types that NumPy lacks, as a job file calls them.
_JOB_TYPES = {"bfloat16": "bfloat16", "float8_e4m3fn": "float8_e4m3", "float8_e5m2": "float8_e5m2"}


def with_host_arrays(arguments: Any, *, is_argument: bool = True) -> Any:
    """`arguments`, a list or a dict of any depth, with a copy in place of each such array."""
    spans = {id(array): _span(array) for array in _foreign_arrays(arguments)}
    copies = {}
    for group in overlapping(spans.values()):
        memory = read(group, group[0].start)
        for span in group:
            address, dtype, strides = _layout(span.array)
            shape = tuple(span.array.shape)
            offset = address - group[0].start if memory.size else 0
            copies[id(span.array)] = np.ndarray(shape, dtype, memory, offset, strides)
    return _replaced(arguments, copies, is_argument) if copies else arguments


def _foreign_arrays(item: Any) -> Iterator[Any]:
    if isinstance(item, Mapping | list | tuple):
        for each in item.values() if isinstance(item, Mapping) else item:
            yield from _foreign_arrays(each)
    elif is_torch_tensor(item) or hasattr(item, "__cuda_array_interface__"):
        yield item


def _type_name(array: Any) -> str:
    return str(getattr(array, "dtype", "")).removeprefix("torch.")


def _layout(array: Any) -> tuple[int, np.dtype[Any], tuple[int, ...]]:
    """Its address, its type or else that of its bits, and its strides in bytes."""
    if is_torch_tensor(array):
        if array.is_conj() or array.is_neg():
            raise ValueError("call resolve_conj() and resolve_neg() on a tensor first")
        name, size = _type_name(array), array.element_size()
        dtype = np.dtype(f"u{size}" if name in _JOB_TYPES else name)
        return array.data_ptr(), dtype, tuple(stride * size for stride in array.stride())
    interface = array.__cuda_array_interface__
    dtype, shape = np.dtype(interface["typestr"]), interface["shape"]
    dense = [dtype.itemsize * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    return interface["data"][0], dtype, tuple(interface.get("strides") or dense)


def _span(array: Any) -> Span:
    address, dtype, strides = _layout(array)
    return span_of(array, address, array.shape, strides, dtype.itemsize)


def _replaced(item: Any, copies: dict[int, Any], is_argument: bool) -> Any:
    if isinstance(item, Mapping):
        replaced = {key: _replaced(each, copies, is_argument) for key, each in item.items()}
        inner = replaced.get("file")
        if isinstance(inner, TypedArray):
            return inner | replaced | {"file": inner["file"]}
        return replaced
    if isinstance(item, list | tuple):
        return [_replaced(each, copies, is_argument) for each in item]
    if id(item) in copies and is_argument and (name := _JOB_TYPES.get(_type_name(item))):
        return TypedArray(file=copies[id(item)], type=name)
    return copies.get(id(item), item)


class TypedArray(dict[str, Any]):
    """The keys of an array that is given by its bits. Like any array it may be an output."""
