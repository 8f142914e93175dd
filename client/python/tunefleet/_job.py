"""Turns the arguments of tune() into a job file."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tunefleet._values import plain_value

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
    if "@triton.jit" in text:
        return "triton"
    raise ValueError('give language="cuda", "hip", "opencl", "triton", "c", "c++" or "fortran"')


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
        is_argument = keys[:1] == ("arguments",) and "name" in item
        place = (*keys, str(item["name"])) if is_argument else keys
        return {key: _as_json(value, (*place, key), folder) for key, value in item.items()}
    if isinstance(item, np.ndarray) and names_file:
        return _save(item, keys, folder)
    if isinstance(item, os.PathLike) or (names_file and isinstance(item, str)):
        return os.path.abspath(item)
    if isinstance(item, Iterable) and not isinstance(item, str | bytes):
        return [_as_json(each, keys, folder) for each in item]
    if item is None and keys[0] == "arguments" and keys[-1] == "value":
        return None
    value = plain_value(".".join(keys), item)
    if isinstance(value, float) and not np.isfinite(value):
        raise ValueError(f"{'.'.join(keys)} is not finite")
    return value


def _save(array: np.ndarray[Any, Any], keys: tuple[str, ...], folder: Path) -> str:
    name = re.sub(r"\W", "_", "_".join(key for key in keys[1:] if key not in ("file", "fields")))
    path = folder / keys[0] / f"{name}.npy"
    while path.exists():
        path = path.with_stem(path.stem + "_")
    path.parent.mkdir(exist_ok=True)
    if array.dtype.name == "float4_e2m1fn":
        array = _two_in_a_byte(array)
    np.save(path, array.astype(array.dtype.newbyteorder("="), copy=False), allow_pickle=False)
    return str(path.relative_to(folder))


def _two_in_a_byte(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """ml_dtypes gives each 4-bit float a byte of its own, and kernels do not."""
    bits = array.ravel(order="A").view(np.uint8) & 0x0F
    if bits.size % 2:
        raise ValueError("an array of float4_e2m1fn must have an even number of elements")
    packed: np.ndarray[Any, Any] = bits[0::2] | bits[1::2] << 4
    if array.flags.c_contiguous and array.shape[-1] % 2 == 0:
        return packed.reshape(*array.shape[:-1], array.shape[-1] // 2)
    return packed
