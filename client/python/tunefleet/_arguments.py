"""Turns NumPy's arrays, scalars and records into a job's arguments."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from tunefleet._host_arrays import TypedArray
from tunefleet._values import Value, plain_value

Argument: TypeAlias = dict[str, Any]

TINY_FLOATS = ("float8_e4m3fn", "float8_e5m2", "float4_e2m1fn")


def argument_list(
    arguments: Mapping[str, Any] | Iterable[Any], outputs: Collection[str] | None
) -> list[Argument]:
    """The job's `arguments`. Without `outputs`, the kernel may write to any array."""
    if not isinstance(arguments, Mapping):
        arguments = {f"arg{index}": argument for index, argument in enumerate(arguments)}
    listed = [_argument(name, argument, outputs) for name, argument in arguments.items()]
    names = [name for name, _ in with_fields(listed)]
    for name in outputs or ():
        if name not in names:
            raise ValueError(f"the output {name!r} is not one of {', '.join(names)}")
    return listed


def with_fields(arguments: Iterable[Argument], prefix: str = "") -> Iterator[tuple[str, Argument]]:
    """Each argument and each field, under a name such as "params.x"."""
    for argument in arguments:
        name = f"{prefix}{argument.get('name')}"
        yield name, argument
        yield from with_fields(argument.get("fields") or (), f"{name}.")


def _argument(name: str, argument: Any, outputs: Collection[str] | None) -> Argument:
    """`name` starts with those of the structs that it is a field of."""
    return {"name": name.rpartition(".")[2]} | _keys(name, argument, outputs)


def _keys(name: str, argument: Any, outputs: Collection[str] | None) -> Argument:
    is_output = None if outputs is None else name in outputs
    if isinstance(argument, Mapping):
        is_output = is_output or (is_output is None and isinstance(argument, TypedArray))
        keys: Argument = {"access": "read_write"} if is_output else {}
        keys |= argument
        if isinstance(keys.get("file"), np.ndarray):
            keys = _buffer(name, keys.pop("file")) | keys
        if (fields := keys.get("fields")) is not None:
            if not isinstance(fields, Mapping):
                fields = {field.get("name"): field for field in fields}
            keys["fields"] = [_argument(f"{name}.{key}", fields[key], outputs) for key in fields]
        return keys
    if argument is not None and not isinstance(argument, np.ndarray | np.generic):
        raise TypeError(
            f"the argument {name!r} is a {type(argument).__name__}; give a NumPy array, a NumPy "
            "scalar such as np.int32(n), a record, None, or a dict of a job file's keys"
        )
    if isinstance(argument, np.ndarray) and (argument.ndim > 0 or is_output):
        return _buffer(name, argument) | {"access": "read" if is_output is False else "read_write"}
    if is_output:
        raise ValueError(f"the output {name!r} is a scalar; give an array of one element")
    return {"value": None} if argument is None else _by_value(name, argument, outputs)


def is_tiny(dtype: np.dtype[Any]) -> bool:
    """One of the 8-bit and 4-bit types of ml_dtypes, which a .npy file does not tell apart."""
    return dtype.names is None and dtype.itemsize == 1 and dtype.kind in "Vf"


def _type_name(name: str, dtype: np.dtype[Any]) -> str:
    if is_tiny(dtype) and dtype.name not in TINY_FLOATS:
        raise TypeError(
            f"the argument {name!r} is of {dtype.name}, whose bits mean other numbers than those "
            f"of {', '.join(TINY_FLOATS)}; convert it, or pass its view(np.uint8)"
        )
    return dtype.name


def _buffer(name: str, array: np.ndarray[Any, Any]) -> Argument:
    """An array of records is also kept under "records", until lay_out() has used it."""
    if array.dtype.names is None:
        return {"file": array} | (
            {"type": _type_name(name, array.dtype)} if is_tiny(array.dtype) else {}
        )
    if array.dtype.hasobject or not array.flags.c_contiguous:
        raise ValueError(f"the records of {name!r} must be in C order, and hold only numbers")
    if not _is_like_c(array.dtype):
        raise ValueError(
            f"the records of {name!r} are not laid out as C's structs are; make their dtype with "
            "align=True, in this machine's byte order and without 4-bit fields, or pass "
            "view(np.uint8) if the kernel's struct is packed"
        )
    return _buffer(name, array.reshape(-1).view(_element_of(array.dtype))) | {"records": array}


def _is_like_c(dtype: np.dtype[Any]) -> bool:
    if dtype.fields is None:
        return dtype.isnative and dtype.name != "float4_e2m1fn"
    return dtype.itemsize % _alignment(dtype) == 0 and all(
        offset % _alignment(own) == 0 and _is_like_c(own.base)
        for own, offset, *_ in dtype.fields.values()
    )


def _element_of(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The one type of all of a record's numbers, or else bytes."""
    if dtype.names is None:
        return dtype
    types = {_element_of(dtype[field].base) for field in dtype.names}
    is_dense = sum(dtype[field].itemsize for field in dtype.names) == dtype.itemsize
    return types.pop() if len(types) == 1 and is_dense else np.dtype(np.uint8)


def _by_value(name: str, value: Any, outputs: Collection[str] | None) -> Argument:
    if value.dtype.names is not None and value.ndim > 0:
        items = enumerate(value.reshape(-1))
        return {"fields": [_argument(f"{name}._{index}", item, outputs) for index, item in items]}
    if value.dtype.names is not None:
        return {"fields": list(_fields(name, value[()], outputs))}
    if value.dtype.name == "uint64" and np.any(value >= np.uint64(2**63)):
        value = value.astype(np.int64)  # A job's integers are signed, and the bits are the same.
    type_name = _type_name(name, value.dtype)
    parts = np.stack([value.real, value.imag], axis=-1) if np.iscomplexobj(value) else value
    numbers = [_number(name, number) for number in np.ravel(parts)]
    return {"type": type_name, "value": numbers if parts.ndim > 0 else numbers[0]}


def _fields(name: str, record: Any, outputs: Collection[str] | None) -> Iterator[Argument]:
    """C's layout gives the usual gaps, also to a packed record. Wider ones are filled in."""
    dtype = record.dtype
    end = 0
    for field in sorted(dtype.names, key=lambda field: dtype.fields[field][1]):
        own, offset = dtype.fields[field][:2]
        if offset < end:
            raise ValueError(f"the fields of {name!r} overlap; keep one of a union's")
        yield from _padding(end, offset, own)
        if own.kind == "O":
            yield _argument(f"{name}.{field}", record[field], outputs)
        else:
            yield {"name": field} | _by_value(f"{name}.{field}", record[field], outputs)
        end = offset + own.itemsize
    yield from _padding(end, dtype.itemsize, dtype)


def _padding(end: int, offset: int, following: np.dtype[Any]) -> Iterator[Argument]:
    if offset - end >= _alignment(following):
        yield {"name": f"_padding_{end}", "type": "uint8", "value": [0] * (offset - end)}


def _alignment(dtype: np.dtype[Any]) -> int:
    if dtype.base.names is None:
        return dtype.base.alignment
    return max((_alignment(dtype.base[field]) for field in dtype.base.names), default=1)


def _number(name: str, scalar: Any) -> Value:
    """As a job file's expression."""
    value = plain_value(f"the argument {name!r}", scalar)
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    return int(value) if isinstance(value, bool) else value
