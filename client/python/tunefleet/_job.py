"""Turns the arguments of tune() into a job file."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tunefleet._values import Value, plain_value

# Keys whose text is a path, which here is relative to the working folder.
_PATH_KEYS = {"file", "include_dirs"}


def kernel_section(
    source: str | os.PathLike[str], entry: str, language: str | None
) -> dict[str, Any]:
    section: dict[str, Any] = {"entry": entry}
    # No kernel's text is one line without a brace.
    if isinstance(source, os.PathLike) or not re.search(r"[{\n]", source):
        section["file"] = source
    else:
        section["source"] = source
        language = language or _language_of(source)
    return section | ({"language": language} if language else {})


def _language_of(text: str) -> str:
    if re.search(r"\b__global__\b", text):
        return "cuda"
    if re.search(r"\b__kernel\b|\bkernel\s+void\b", text):
        return "opencl"
    raise ValueError('give language="cuda", "opencl", "c", "c++" or "fortran"')


def argument_list(
    arguments: Mapping[str, Any] | Iterable[Any], outputs: Collection[str] | None
) -> list[dict[str, Any]]:
    """The job's `arguments`. Without `outputs`, the kernel may write to any array."""
    if not isinstance(arguments, Mapping):
        arguments = {f"arg{index}": argument for index, argument in enumerate(arguments)}
    for name in outputs or ():
        if name not in arguments:
            raise ValueError(f"the output {name!r} is not one of {', '.join(arguments)}")
    return [
        {"name": name} | _argument(name, argument, None if outputs is None else name in outputs)
        for name, argument in arguments.items()
    ]


def _argument(name: str, argument: Any, is_output: bool | None) -> dict[str, Any]:
    if isinstance(argument, Mapping):
        return ({"access": "read_write"} if is_output else {}) | dict(argument)
    if not isinstance(argument, np.ndarray | np.generic):
        raise TypeError(
            f"the argument {name!r} is a {type(argument).__name__}; give a NumPy array, a NumPy "
            "scalar such as np.int32(n), or a dict of a job file's keys"
        )
    if argument.ndim > 0 or (is_output and isinstance(argument, np.ndarray)):
        return {"file": argument, "access": "read" if is_output is False else "read_write"}
    if is_output:
        raise ValueError(f"the output {name!r} is a scalar; give an array of one element")
    if np.iscomplexobj(argument):
        value: Any = [_number(name, argument.real), _number(name, argument.imag)]
    else:
        value = _number(name, argument)
    return {"type": argument.dtype.name, "value": value}


def _number(name: str, scalar: Any) -> Value:
    """As a job file's expression."""
    value = plain_value(f"the argument {name!r}", scalar)
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    return int(value) if isinstance(value, bool) else value


def write_job(job: Mapping[str, Any], folder: Path) -> Path:
    """Writes the job and its arrays into `folder`, and returns the job file."""
    path = folder / "job.json"
    path.write_text(json.dumps(_as_json(job, (), folder), ensure_ascii=False), encoding="utf-8")
    return path


def _as_json(item: Any, keys: tuple[str, ...], folder: Path) -> Any:
    """`keys` lead to `item` from the top of the job."""
    in_data = keys[:1] in (("arguments",), ("verify",))
    names_file = keys[:2] == ("verify", "expected") or (
        (in_data or keys[:1] == ("kernel",)) and keys[-1] in _PATH_KEYS
    )
    if isinstance(item, Mapping):
        # An argument's array is named for it, since errors name the file.
        place = (*keys, str(item["name"])) if keys == ("arguments",) and "name" in item else keys
        return {key: _as_json(value, (*place, key), folder) for key, value in item.items()}
    if isinstance(item, np.ndarray) and names_file:
        return _save(item, keys, folder)
    if isinstance(item, os.PathLike) or (names_file and isinstance(item, str)):
        return os.path.abspath(item)
    if isinstance(item, Iterable) and not isinstance(item, str | bytes):
        return [_as_json(each, keys, folder) for each in item]
    value = plain_value(".".join(keys), item)
    if isinstance(value, float) and not np.isfinite(value):
        raise ValueError(f"{'.'.join(keys)} is not finite")
    return value


def _save(array: np.ndarray[Any, Any], keys: tuple[str, ...], folder: Path) -> str:
    name = re.sub(r"\W", "_", "_".join(key for key in keys[1:] if key != "file"))
    path = folder / keys[0] / f"{name}.npy"
    path.parent.mkdir(exist_ok=True)
    np.save(path, array.astype(array.dtype.newbyteorder("="), copy=False), allow_pickle=False)
    return str(path.relative_to(folder))
