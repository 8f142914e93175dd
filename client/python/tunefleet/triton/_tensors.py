"""The tensors of a launch, as a job's buffers."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

from triton._utils import type_canonicalisation_dict

from tunefleet._device_memory import Span, overlapping, read, span_of
from tunefleet.triton._source import CaptureError

# By Triton's names: a job's type, and its bytes.
_TYPES = {
    **{f"i{bits}": (f"int{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": (f"float{bits}", bits // 8) for bits in (16, 32, 64)},
    "bf16": ("bfloat16", 2),
    "fp8e4nv": ("float8_e4m3", 1),
    "fp8e5": ("float8_e5m2", 1),
}
_BYTES = ("uint8", 1)  # For booleans, and the other 8-bit floats.

# Triton compiles for addresses that are multiples of this, and for those that are not.
_ALIGNMENT = 16


def is_tensor(value: Any) -> bool:
    return hasattr(value, "data_ptr") and hasattr(value, "dtype")


def _triton_type(tensor: Any) -> str:
    return str(type_canonicalisation_dict[str(tensor.dtype).rpartition(".")[2]])


def _span(name: str, tensor: Any) -> Span:
    if type(tensor).__name__ == "TensorWrapper":
        return _span(name, tensor.base)
    address, item_bytes = tensor.data_ptr(), _TYPES.get(_triton_type(tensor), _BYTES)[1]
    if hasattr(tensor, "shape") and hasattr(tensor, "stride"):
        strides = [stride * item_bytes for stride in tensor.stride()]
    elif hasattr(tensor, "shape") and hasattr(tensor, "strides"):
        strides = tensor.strides
    elif hasattr(tensor, "nbytes"):
        return Span(tensor, address, address + tensor.nbytes)
    elif hasattr(tensor, "shape"):
        return Span(tensor, address, address + math.prod(tensor.shape) * item_bytes)
    else:
        raise CaptureError(f"{name} tells neither its shape nor its nbytes")
    return span_of(tensor, address, tensor.shape, strides, item_bytes)


class Tensors:
    """Each may be an output, so each is restored before every run and compared after it."""

    def __init__(self) -> None:
        self._spans: dict[str, Span] = {}
        self._types: dict[str, tuple[str, int]] = {}
        self._zeroed: set[str] = set()

    def add(self, name: str, tensor: Any) -> str:
        """Returns how a job's options say it."""
        span, kind = _span(name, tensor), _triton_type(tensor)
        known = self._spans.setdefault(name, span)
        if (known.start, known.end) != (span.start, span.end):
            raise CaptureError(f"{name} is another tensor for each config")
        self._types[name] = _TYPES.get(kind, _BYTES)
        if kind in _TYPES:
            return name
        return f"{name}.view(tl.dtype({'int1' if kind == 'u1' else kind!r}))"

    def zero(self, name: str, tensor: Any) -> None:
        self.add(name, tensor)
        span = self._spans[name]
        if math.prod(tensor.shape) * self._types[name][1] != span.end - span.start:
            raise CaptureError(f"a pre_hook zeroes {name}, which has gaps")
        self._zeroed.add(name)

    @property
    def size_bytes(self) -> int:
        groups = overlapping(self._spans.values())
        return sum(max(span.end for span in group) - group[0].start for group in groups)

    @property
    def are_all_floats(self) -> bool:
        """Then random numbers can stand in for them, as they cannot for indices or lengths."""
        return all("float" in self._types[name][0] for name in self._types.keys() - self._zeroed)

    def arguments(self, scratch: Collection[str], folder: Path | None) -> list[dict[str, Any]]:
        """The job's. Their contents are written to `folder`, or without one are random."""
        names = {span: name for name, span in self._spans.items()}
        arguments = {}
        for group in overlapping(names):
            members = {names[span]: span for span in group}
            for argument in self._sharing_memory(members, scratch, folder):
                arguments[argument["name"]] = argument
        # Addresses must not decide the order, or no trial would be reused.
        return [arguments[name] for name in sorted(arguments)]

    def _sharing_memory(
        self, members: dict[str, Span], scratch: Collection[str], folder: Path | None
    ) -> list[dict[str, Any]]:
        (first, *_), listed = members, " and ".join(members)
        job_type, item_bytes = self._types[first]
        start = members[first].start // _ALIGNMENT * _ALIGNMENT
        if any(self._types[name] != self._types[first] for name in members):
            raise CaptureError(f"{listed} overlap, and have different types")
        if any(span.start % item_bytes for span in members.values()):
            raise CaptureError(f"{listed}: the elements are not aligned")
        is_whole = len(members) == 1 and start == members[first].start
        memory: dict[str, Any] = {
            "name": first if is_whole else f"{first}_memory",
            "type": job_type,
            "access": "scratch" if members.keys() <= set(scratch) else "read_write",
        }
        size = (max(span.end for span in members.values()) - start) // item_bytes
        if members.keys() <= self._zeroed or size == 0:
            memory |= {"size": size, "fill": 0}
        elif folder is None and not members.keys() & self._zeroed:
            memory |= {"size": size, "fill": "random"}
        elif folder is None:
            raise CaptureError(f"{listed} overlap, and a pre_hook zeroes only some")
        else:
            contents = read(list(members.values()), start)
            for name in members.keys() & self._zeroed:
                contents[members[name].start - start : members[name].end - start] = 0
            memory["file"] = f"{first}.bin"
            contents.tofile(folder / memory["file"])
        if is_whole:
            return [memory]
        views = [
            {
                "name": name,
                "same_as": memory["name"],
                "offset": (span.start - start) // item_bytes,
                "size": (span.end - span.start) // item_bytes,
                "access": memory["access"],
            }
            for name, span in members.items()
        ]
        return [memory | {"passed": False}, *views]


class Watched:
    """What a config's pre_hook gets in place of a tensor, which must stay as it is."""

    _FACTS = ("shape", "dtype", "device", "ndim", "dim", "size", "stride", "numel", "element_size")

    def __init__(self, name: str, tensor: Any, tensors: Tensors) -> None:
        self._name, self._tensor, self._tensors = name, tensor, tensors

    def zero_(self) -> "Watched":
        self._tensors.zero(self._name, self._tensor)
        return self

    def __getattr__(self, attribute: str) -> Any:
        if attribute not in self._FACTS:
            raise CaptureError(f"a config's pre_hook uses {self._name}.{attribute}")
        return getattr(self._tensor, attribute)
