"""Gets the best config of a kernel when a program starts."""

# weakref.finalize would import atexit in a lookup, and a child forked amid an import hangs on it.
import atexit  # noqa: F401
import ctypes
import os
import warnings
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tunefleet import _library
from tunefleet._installation import advice
from tunefleet._values import Value, plain_value

_MATCH_BITS = {"exact": 1, "nearest_workload": 2, "other_toolkit": 4, "similar_device": 8}


@dataclass(frozen=True)
class Launch:
    """How to launch a kernel for the workload that was asked for."""

    entry: str
    block: tuple[int, ...]
    """In threads: OpenCL's local size."""
    grid: tuple[int, ...]
    """In blocks."""
    shared_bytes: int
    cluster: tuple[int, ...] = ()
    """In blocks. Empty if the job names none."""
    cooperative: bool = False

    @property
    def threads(self) -> tuple[int, ...]:
        """OpenCL's global size."""
        return tuple(block * grid for block, grid in zip(self.block, self.grid, strict=True))


class _Handle:
    """Owns a tunefleet_answer."""

    def __init__(self, library: _library.Library, address: int) -> None:
        self.library = library
        self._address = address
        weakref.finalize(self, library.call, "answer_free", address)

    def get(self, part: str, *arguments: Any) -> Any:
        return self.library.call(f"answer_{part}", self._address, *arguments)

    def launch(self, index: int) -> Launch:
        axes = range(self.get("launch_dimensions", index))
        cluster_axes = axes if self.get("launch_has_cluster", index) else ()
        return Launch(
            entry=self.get("launch_entry", index),
            block=tuple(self.get("launch_block", index, axis) for axis in axes),
            grid=tuple(self.get("launch_grid", index, axis) for axis in axes),
            shared_bytes=self.get("launch_shared_bytes", index),
            cluster=tuple(self.get("launch_cluster", index, axis) for axis in cluster_axes),
            cooperative=bool(self.get("launch_cooperative", index)),
        )


@dataclass(frozen=True, kw_only=True)
class Answer:
    """A config, and where it came from. Later releases may add fields, sources and matches."""

    config: dict[str, Value]
    source: str = "default"
    """One of "server", "cache", "file" and "default"."""
    match: str = "none"
    """One of "exact", "nearest_workload", "other_toolkit", "similar_device" and "none"."""
    note: str = ""
    """Why the config is not from the server."""
    device: str = ""
    """With `toolkit`, `workload` and `time_ms`: what was measured."""
    toolkit: str = ""
    workload: dict[str, Value] = field(default_factory=dict)
    time_ms: float | None = None
    verified: bool = False
    """Whether the config passed a check of its outputs that could have failed."""
    launches: list[Launch] = field(default_factory=list)
    """One for each of the job's steps. Empty for the default config and for host code."""
    definitions: str = ""
    """The config and the `specialize` values as lines of source."""
    flags: list[str] = field(default_factory=list)
    """The same as -D flags."""
    options: list[str] = field(default_factory=list)
    """The job's own compiler options."""
    _handle: _Handle | None = field(default=None, repr=False, compare=False)

    def apply(self, source: str) -> str:
        """`source` as the tuner compiled it: below `definitions`, with its own line numbers."""
        if self._handle is None:
            return f"{self.definitions}#line 1\n{source}"
        buffer = ctypes.create_string_buffer(self._handle.get("apply", source, None, 0) + 1)
        self._handle.get("apply", source, buffer, len(buffer))
        return buffer.value.decode(errors="surrogateescape")


def get_best_config(
    kernel: str,
    workload: Mapping[str, Any] | None = None,
    default_config: Mapping[str, Any] | None = None,
    *,
    specialize: Mapping[str, Any] | None = None,
    backend: str = "",
    device_index: int = -1,
    opencl_device: int | None = None,
    device: str = "",
    toolkit: str = "",
    architecture: str = "",
    limits: Mapping[str, Any] | None = None,
    profile: str = "",
    accept: Iterable[str] = (),
    server: str = "",
    deadline_ms: int = 250,
    cache_dir: str | os.PathLike[str] = "",
    bests_path: str | os.PathLike[str] = "",
) -> Answer:
    """The best config for `kernel`, a kernel hash or a job's name, or else `default_config`.

    It answers within the deadline whatever happens to the server, and raises only for arguments
    of the wrong form. They are the fields of tunefleet::Query (docs/library.md); `opencl_device`
    is a cl_device_id, such as PyOpenCL's `device.int_ptr`. Thread-safe.
    """
    given = {
        "workload": workload,
        "specialize": specialize,
        "default_config": default_config,
        "limits": limits,
    }
    parts = {
        part: {name: plain_value(f"{part}[{name!r}]", value) for name, value in values.items()}
        for part, values in given.items()
        if values is not None
    }
    settings = {
        "backend": backend,
        "device_index": device_index,
        "opencl_device": opencl_device,
        "device": device,
        "toolkit": toolkit,
        "architecture": architecture,
        "profile": profile,
        "accept": _match_bits(accept),
        "server": server,
        "deadline_ms": int(deadline_ms),
        "cache_dir": cache_dir,
        "bests_path": bests_path,
    }
    if not isinstance(kernel, str):
        raise TypeError("kernel must be a hash or a name; kernel_hash(path) gives a job file's")
    try:
        library = _library.load()
    except OSError as error:
        note = f"{error}; {advice()}"
        warnings.warn(f"using the default config: {note}", RuntimeWarning, stacklevel=2)
        return _default_answer(parts.get("default_config", {}), parts.get("specialize", {}), note)

    query = library.call("query_new", kernel)
    try:
        for part, values in parts.items():
            library.fill(library.call(f"query_{part}", query), values)
        for name, setting in settings.items():
            library.call(f"query_set_{name}", query, setting)
        address = library.call("get_best_config", query)
    finally:
        library.call("query_free", query)
    if not address:
        raise MemoryError
    return _read_answer(_Handle(library, address))


def _match_bits(accept: Iterable[str]) -> int:
    words = {accept} if isinstance(accept, str) else set(accept)
    if unknown := words - _MATCH_BITS.keys():
        raise ValueError(f"accept: {unknown.pop()!r} is not one of {', '.join(_MATCH_BITS)}")
    return sum(_MATCH_BITS[word] for word in words)


def _read_answer(handle: _Handle) -> Answer:
    library = handle.library
    return Answer(
        config=library.read(handle.get("config")),
        source=library.call("source_name", handle.get("source")),
        match=library.call("match_name", handle.get("match")),
        note=handle.get("note"),
        device=handle.get("device"),
        toolkit=handle.get("toolkit"),
        workload=library.read(handle.get("workload")),
        time_ms=handle.get("time_ms") or None,
        verified=bool(handle.get("verified")),
        launches=[handle.launch(index) for index in range(handle.get("launch_count"))],
        definitions=handle.get("definitions"),
        flags=[handle.get("flag", index) for index in range(handle.get("flag_count"))],
        options=[handle.get("option", index) for index in range(handle.get("option_count"))],
        _handle=handle,
    )


def _default_answer(config: dict[str, Value], specialize: dict[str, Value], note: str) -> Answer:
    macros = {
        name: int(value) if isinstance(value, bool) else value
        for name, value in sorted((specialize | config).items())
    }
    return Answer(
        config=config,
        note=note,
        definitions="".join(f"#define {name} {value}\n" for name, value in macros.items()),
        flags=[f"-D{name}={value}" for name, value in macros.items()],
    )
