"""The tensors of a launch, as a job's buffers."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from triton._utils import type_canonicalisation_dict

from tunefleet._device_memory import Span, overlapping, read, span_of
from tunefleet.triton._lookup import Settings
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
_ONES = {
    "float8_e4m3": 0x38,
    "float8_e5m2": 0x3C,
    "float16": 0x3C00,
    "bfloat16": 0x3F80,
    "float32": 0x3F80 << 16,
    "float64": 0x3FF0 << 48,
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

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._spans: dict[str, Span] = {}
        self._types: dict[str, tuple[str, int]] = {}
        self._fills: dict[str, str] = {}
        self._replaced: set[str] = set()  # By random floats, in some job.
        self._zeros: set[str] = set()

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

    def fill(self, fills: dict[str, str]) -> None:
        """For the tensors that pre_hooks zero: an expression for what each config starts with."""
        self._fills = fills
        for name in fills:
            span = self._spans[name]
            if math.prod(span.array.shape) * self._types[name][1] != span.end - span.start:
                raise CaptureError(f"a pre_hook zeroes {name}, which has gaps")

    def keep_zeros(self, buffers: set[str]) -> bool:
        """Those of a job's buffers that are all 0 stay so. True if that is news."""
        before = len(self._zeros)
        names = {span: name for name, span in self._spans.items()}
        for group in overlapping(names):
            members = {names[span] for span in group}
            is_named = buffers & {*members, f"{names[group[0]]}_memory"}
            if is_named and members <= self._replaced and not read(group, group[0].start).any():
                self._zeros |= members
        return len(self._zeros) > before

    @property
    def size_bytes(self) -> int:
        groups = overlapping(self._spans.values())
        return sum(max(span.end for span in group) - group[0].start for group in groups)

    @property
    def are_all_floats(self) -> bool:
        """Then random numbers can stand in for them, as they cannot for indices or lengths."""
        known = {*self._fills, *self._settings.reset_to_zero}
        return all("float" in self._types[name][0] for name in self._types.keys() - known)

    def arguments(
        self, folder: Path, *, real_floats: bool, real_integers: bool
    ) -> list[dict[str, Any]]:
        """The job's. The contents that stay real are written to `folder`."""
        names = {span: name for name, span in self._spans.items()}
        arguments = {}
        for group in overlapping(names):
            members = {names[span]: span for span in group}
            is_real = real_floats if "float" in self._types[names[group[0]]][0] else real_integers
            for argument in self._sharing_memory(members, folder if is_real else None):
                arguments[argument["name"]] = argument
        # Addresses must not decide the order, or no trial would be reused.
        return [arguments[name] for name in sorted(arguments)]

    def _sharing_memory(
        self, members: dict[str, Span], folder: Path | None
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
            "access": "scratch" if members.keys() <= set(self._settings.scratch) else "read_write",
        }
        memory |= self._contents(members, start, folder)
        if memory.get("fill") == "random":
            self._replaced.update(members)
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

    def _contents(
        self, members: dict[str, Span], start: int, folder: Path | None
    ) -> dict[str, Any]:
        first, listed = next(iter(members)), " and ".join(members)
        job_type, item_bytes = self._types[first]
        size = (max(span.end for span in members.values()) - start) // item_bytes
        fills = {self._fills.get(name) for name in members}
        if size == 0 or fills == {"0"} or members.keys() <= self._zeros:
            return {"size": size, "fill": 0}
        if len(fills) == 1 and None not in fills:
            return {"size": size, "fill": fills.pop()}
        if not fills <= ({None} if folder is None else {None, "0"}):
            raise CaptureError(f"{listed} overlap, and a pre_hook zeroes only some")
        accumulators = members.keys() & set(self._settings.reset_to_zero)
        if folder is None:
            is_zero = accumulators == members.keys() or "float" not in job_type
            return {"size": size, "fill": 0 if is_zero else "random"}

        contents = read(list(members.values()), start)
        for name in members.keys() & self._fills:
            contents[members[name].start - start : members[name].end - start] = 0
        is_meant = (
            fills != {None} or accumulators or members.keys() & set(self._settings.restore_value)
        )
        if not is_meant and _is_dummy(contents[members[first].start - start :], job_type):
            return {"size": size, "fill": "random"}
        contents.tofile(folder / f"{first}.bin")
        return {"file": f"{first}.bin"}


def _is_dummy(contents: np.ndarray[Any, Any], job_type: str) -> bool:
    """Programs warm up on floats that are all 0 or all 1, and on those most faults do not show."""
    if job_type not in _ONES:
        return False
    bits = contents.view(f"u{dict(_TYPES.values())[job_type]}")
    return bits.size > 1 and bits[0] in (0, _ONES[job_type]) and bool(bits.min() == bits.max())


class Watched:
    """What a config's pre_hook gets in place of a tensor, which must stay as it is."""

    _FACTS = ("shape", "dtype", "device", "ndim", "dim", "size", "stride", "numel", "element_size")

    def __init__(self, name: str, tensor: Any, zeroed: set[str]) -> None:
        self._name, self._tensor, self._zeroed = name, tensor, zeroed

    def zero_(self) -> "Watched":
        self._zeroed.add(self._name)
        return self

    def __getattr__(self, attribute: str) -> Any:
        if attribute not in self._FACTS:
            raise CaptureError(f"a config's pre_hook uses {self._name}.{attribute}")
        return getattr(self._tensor, attribute)
