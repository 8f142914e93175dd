"""libtunefleet's C interface, through ctypes. tunefleet/c.h explains the functions."""

import ctypes
import functools
import os
from collections.abc import Mapping
from ctypes import c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from tunefleet._installation import announce_packages, find_library
from tunefleet._values import Value

_BOOL, _INT, _FLOAT = 1, 2, 3

# The result's type, and then those of the arguments after the first, which is a pointer.
_SIGNATURES: list[tuple[str, Any, list[Any]]] = [
    ("values_set_bool", c_int, [c_char_p, c_int]),
    ("values_set_int", c_int, [c_char_p, c_int64]),
    ("values_set_float", c_int, [c_char_p, c_double]),
    ("values_set_string", c_int, [c_char_p, c_char_p]),
    ("values_name", c_char_p, [c_int]),
    ("values_type", c_int, [c_char_p]),
    ("values_get_int", c_int64, [c_char_p, c_int64]),
    ("values_get_float", c_double, [c_char_p, c_double]),
    ("values_get_string", c_char_p, [c_char_p, c_char_p]),
    ("query_new get_best_config answer_config answer_workload", c_void_p, []),
    ("query_workload query_specialize query_default_config query_limits", c_void_p, []),
    ("query_free answer_free", None, []),
    ("query_set_backend query_set_device query_set_toolkit", c_int, [c_char_p]),
    ("query_set_architecture query_set_profile query_set_server", c_int, [c_char_p]),
    ("query_set_cache_dir query_set_bests_path", c_int, [c_char_p]),
    ("query_set_device_index query_set_accept", c_int, [c_int]),
    ("query_set_opencl_device", c_int, [c_void_p]),
    ("query_set_deadline_ms", c_int, [c_int64]),
    ("values_count answer_source answer_match answer_verified", c_int, []),
    ("answer_launch_count answer_flag_count answer_option_count", c_int, []),
    ("answer_note answer_device answer_toolkit answer_definitions", c_char_p, []),
    ("answer_time_ms", c_double, []),
    ("answer_launch_entry answer_flag answer_option", c_char_p, [c_int]),
    (
        "answer_launch_dimensions answer_launch_has_cluster answer_launch_cooperative",
        c_int,
        [c_int],
    ),
    ("answer_launch_block answer_launch_grid answer_launch_cluster", c_int64, [c_int, c_int]),
    ("answer_launch_shared_bytes", c_int64, [c_int]),
    ("answer_apply", c_size_t, [c_char_p, c_char_p, c_size_t]),
]


class Library:
    """Raises OSError if it cannot be loaded."""

    def __init__(self, path: str) -> None:
        self._loaded = ctypes.CDLL(path)
        for names, result, arguments in _SIGNATURES:
            for name in names.split():
                self._declare(name, result, [c_void_p, *arguments])
        for name in ("source_name", "match_name"):
            self._declare(name, c_char_p, [c_int])

    def _declare(self, name: str, result: Any, arguments: list[Any]) -> None:
        function = getattr(self._loaded, f"tunefleet_{name}")
        function.restype = result
        function.argtypes = arguments

    def call(self, name: str, *arguments: Any) -> Any:
        """Calls tunefleet_NAME, with text as str both ways."""
        result = getattr(self._loaded, f"tunefleet_{name}")(*map(_as_argument, arguments))
        return result.decode(errors="replace") if isinstance(result, bytes) else result

    def fill(self, handle: int, values: Mapping[str, Value]) -> None:
        kinds = {bool: "bool", int: "int", float: "float", str: "string"}
        for name, value in values.items():
            kind = next(word for known, word in kinds.items() if isinstance(value, known))
            self.call(f"values_set_{kind}", handle, name, value)

    def read(self, handle: int) -> dict[str, Value]:
        values: dict[str, Value] = {}
        for index in range(self.call("values_count", handle)):
            name = self.call("values_name", handle, index)
            kind = self.call("values_type", handle, name)
            if kind in (_BOOL, _INT):
                number = self.call("values_get_int", handle, name, 0)
                values[name] = bool(number) if kind == _BOOL else number
            elif kind == _FLOAT:
                values[name] = self.call("values_get_float", handle, name, 0)
            else:
                values[name] = self.call("values_get_string", handle, name, "")
        return values


def _as_argument(argument: Any) -> Any:
    if isinstance(argument, os.PathLike):
        return os.fsencode(argument)
    if not isinstance(argument, str):
        return argument
    if "\0" in argument:
        raise ValueError(f"{argument[:100]!r} holds a NUL")
    return argument.encode(errors="surrogateescape")


@functools.cache
def _load(*_where_to_look: str | None) -> Library:
    announce_packages()
    return Library(find_library())


def load() -> Library:
    """Raises OSError if there is none."""
    return _load(os.environ.get("TUNEFLEET_BIN_DIR"), os.environ.get("PATH"))
