"""Gives a job's buffers the layout that its arrays have, and the memory that they share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tunefleet._arguments import TINY_FLOATS, Argument, is_tiny, with_fields

Array: TypeAlias = np.ndarray[Any, Any]


def lay_out(arguments: list[Argument], expected: dict[str, Any]) -> None:
    """Changes both, so that each `file` is contiguous, and arrays that overlap share one."""
    named = [pair for pair in with_fields(arguments) if isinstance(pair[1].get("file"), np.ndarray)]
    records = {name: argument.pop("records", None) for name, argument in named}
    arrays = {name: argument["file"] for name, argument in named}
    for name, right in expected.items():
        if isinstance(right, np.ndarray):
            expected[name] = _comparable(name, right, arrays.get(name), records.get(name))
    own_names = [argument["name"] for _, argument in named]
    for name, argument in named:
        argument["name"] = name  # `same_as` and `expected` know a field by its whole name.
    _lay_out([argument for _, argument in named], arguments, expected)
    for name, (_, argument) in zip(own_names, named, strict=True):
        argument["name"] = name


def _comparable(name: str, right: Array, array: Array | None, records: Array | None) -> Array:
    """`right` as numbers that a file can hold. `array` is the argument's, or its view of those."""
    if right.dtype.names is None:
        is_other = array is not None and is_tiny(array.dtype) and array.dtype != right.dtype
        if is_tiny(right.dtype) and (is_other or right.dtype.name not in TINY_FLOATS):
            return right.astype(np.float32)
        return right
    if array is None or records is None or right.size != records.size:
        raise ValueError(f"records are expected of {name!r}, which is no array of as many records")
    numbers = array.copy()  # The padding is expected to stay as it is.
    _assign_by_name(name, numbers.view(records.dtype), right.reshape(-1))
    return numbers


def _assign_by_name(name: str, to: Array, values: Array) -> None:
    if set(to.dtype.names or ()) != set(values.dtype.names or ()) or to.shape != values.shape:
        raise ValueError(f"what is expected of {name!r} has other fields or another shape than it")
    if to.dtype.names is None:
        np.copyto(to, values, casting="same_kind")
    for field in to.dtype.names or ():
        _assign_by_name(f"{name}.{field}", to[field], values[field])


def _lay_out(
    with_arrays: list[Argument], arguments: list[Argument], expected: dict[str, Any]
) -> None:
    groups = _overlapping(
        each
        for each in with_arrays
        if "symbol" not in each and each.get("memory", "global") in ("global", "tensor_map")
    )
    for group in groups:
        _pack_alike(group)
    for argument in with_arrays:
        name = argument["name"]
        array = argument["file"] = _packed(name, argument["file"])
        if isinstance(expected.get(name), np.ndarray) and expected[name].shape == array.shape:
            expected[name] = np.asarray(expected[name], order=_order(array))
    for group in groups:
        _share(group, arguments, expected)


def _order(array: Array) -> Any:
    return "C" if array.flags.c_contiguous else "F"


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def _packed(name: str, array: Array) -> Array:
    """`array` without gaps, and with its axes in the order that they have in memory."""
    array = np.asarray(array)
    if array.flags.forc:
        return array
    axes = zip(array.shape, array.strides, strict=True)
    strides = [abs(stride) for extent, stride in axes if extent > 1 and stride != 0]
    if strides == sorted(strides, reverse=True):
        return np.ascontiguousarray(array)
    if strides == sorted(strides):
        return np.asfortranarray(array)
    raise ValueError(
        f"the axes of {name!r} are in neither C's nor Fortran's order in memory; pass "
        "np.ascontiguousarray(a), or the array that it is a view of"
    )


def _overlapping(arguments: Iterable[Argument]) -> list[list[Argument]]:
    """The groups of two or more that are linked by shared elements."""
    groups: list[list[Argument]] = []
    for argument in arguments:
        joined = []
        for group in groups:
            if any(np.shares_memory(argument["file"], other["file"]) for other in group):
                joined += group
                group.clear()
        groups = [*filter(None, groups), [*joined, argument]]
    return [group for group in groups if len(group) > 1]


def _refusal(group: list[Argument], cause: str) -> ValueError:
    names = ", ".join(repr(argument["name"]) for argument in group)
    return ValueError(f"the arguments {names} share memory, but {cause}")


def _pack_alike(group: list[Argument]) -> None:
    """Arrays with gaps can share memory only if they are all the same view."""
    arrays = [argument["file"] for argument in group]
    if all(array.flags.forc for array in arrays):
        return
    if len({(_address(each), each.shape, each.strides, each.dtype) for each in arrays}) > 1:
        raise _refusal(
            group,
            "are not all contiguous; pass the array that they are views of, and give the kernel "
            "their strides",
        )
    packed = _packed(group[0]["name"], arrays[0])
    for argument in group:
        argument["file"] = packed


@dataclass
class _Part:
    """An argument's place in the memory that it shares."""

    argument: Argument
    array: Array
    start: int  # In bytes.

    @property
    def name(self) -> str:
        return str(self.argument["name"])

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.array.nbytes)

    @property
    def is_output(self) -> bool:
        return self.argument.get("access") in ("write", "read_write")

    def copy_into(self, memory: Array, values: Array) -> None:
        memory[self.span] = values.ravel(order="A").view(np.uint8)


def _share(group: list[Argument], arguments: list[Argument], expected: dict[str, Any]) -> None:
    first = min(_address(argument["file"]) for argument in group)
    parts = [_Part(each, each["file"], _address(each["file"]) - first) for each in group]
    is_converted = any("type" in part.argument or not part.array.dtype.isnative for part in parts)
    if is_converted and len({(part.argument.get("type"), part.array.dtype) for part in parts}) > 1:
        raise _refusal(group, "differ in their `type` or byte order")
    owner = _owner_of(parts, group)
    if not owner.argument:
        name = f"{parts[0].name}_memory"
        while any(argument["name"] == name for argument in arguments):
            name += "_"
        owner.argument = {"name": name, "file": owner.array, "passed": False}
        owner.argument |= {"type": group[0]["type"]} if "type" in group[0] else {}
        arguments.append(owner.argument)
    for part in parts:
        if part is owner:
            continue
        del part.argument["file"]
        if part.argument.get("memory") == "tensor_map":
            shape = part.array.shape
            part.argument.setdefault("shape", shape[::-1] if _order(part.array) == "C" else shape)
        offset = part.start // owner.array.itemsize
        part.argument |= {"same_as": owner.name, "offset": offset, "size": part.array.size}
        if part.array.dtype != owner.array.dtype:
            part.argument["type"] = part.array.dtype.name
    if any(part.name in expected for part in parts if part is not owner):
        _expect_as_whole(owner, parts, expected)


def _owner_of(parts: list[_Part], group: list[Argument]) -> _Part:
    """The part that holds all the others, or else a new one, as yet without an argument."""
    size = max(part.span.stop for part in parts)
    # The memory is compared as the owner's elements.
    compared = {part.array.real.dtype for part in parts if part.is_output}
    if len(compared) > 1:
        raise _refusal(group, "are outputs of different types; name the real ones in `outputs`")

    def suits(dtype: np.dtype[Any]) -> bool:
        return all(edge % dtype.itemsize == 0 for edge in (size, *(part.start for part in parts)))

    for part in sorted(parts, key=lambda part: not part.is_output):
        array = part.array
        if array.nbytes == size and compared <= {array.real.dtype} and suits(array.dtype):
            return part
    dtypes = compared or {part.array.dtype for part in parts}
    dtype = dtypes.pop() if len(dtypes) == 1 else np.dtype(np.uint8)
    if not suits(dtype):
        raise _refusal(group, f"are not a whole number of {dtype.name} elements apart")
    memory = np.empty(size, np.uint8)
    for part in parts:
        part.copy_into(memory, part.array)
    return _Part({}, memory.view(dtype), 0)


def _expect_as_whole(owner: _Part, parts: list[_Part], expected: dict[str, Any]) -> None:
    """Puts the right contents of all the memory in place of those of its parts."""
    group = [part.argument for part in parts]
    memory = np.empty(owner.array.nbytes, np.uint8)
    owner.copy_into(memory, owner.array)
    is_known = np.zeros(memory.size, bool)
    for part in parts:
        if part.name not in expected:
            continue
        right = expected.pop(part.name)
        if not isinstance(right, np.ndarray) or right.size != part.array.size:
            raise _refusal(group, f"what is expected of {part.name!r} is no array of its size")
        if "compare" in part.argument and part.array.nbytes < memory.size:
            raise _refusal(group, f"{part.name!r} is only a part of it, and has a `compare`")
        part.copy_into(memory, right.astype(part.array.dtype, casting="same_kind"))
        is_known[part.span] = True
        keys = ("compare", "rtol", "atol")
        owner.argument |= {key: part.argument[key] for key in keys if key in part.argument}
    for part in parts:
        if part.is_output and not is_known[part.span].all():
            raise _refusal(group, f"nothing is expected of the output {part.name!r}")
    if not owner.is_output:
        owner.argument["access"] = "read_write"
    expected[owner.name] = memory.view(owner.array.dtype)
