"""One call of a kernel: what its best is stored under, and the job that finds it."""

import copy
import hashlib
import math
import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import triton
from triton.tools.tensor_descriptor import TensorDescriptor

from tunefleet._values import Value
from tunefleet.triton._source import CaptureError, Source

if TYPE_CHECKING:
    from tunefleet.triton._tensors import Tensors

_ABSENT = "default"  # A parameter's value in a config that does not set it.


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def _is_plain(value: Any) -> bool:
    """True if a job file can hold it, and the compiler takes it to mean itself."""
    if type(value) is str:
        return value.isidentifier() and value != _ABSENT
    return type(value) in (bool, int, float) and math.isfinite(value) and abs(value) < 2**63


def _table(rows: Sequence[Any]) -> str:
    """An expression for the row of the config at hand."""
    numbers = {row: number for number, row in enumerate(dict.fromkeys(rows))}
    if len(numbers) == 1:
        return repr(rows[0])
    return f"{list(numbers)!r}[[{','.join(str(numbers[row]) for row in rows)}][config_index]]"


class Launch:
    """Raises CaptureError if a job cannot stand for it."""

    def __init__(
        self,
        kernel: Any,
        arguments: dict[str, Any],
        grid: Any,
        named: dict[str, Any],
        specialization: Any,
        configs: list[Any],
        rules: Any,
    ) -> None:
        """`arguments` holds the compiler's options too. `rules` is the rest of a best's key."""
        self._heuristics = []
        while type(kernel) is triton.runtime.Heuristics:
            self._heuristics += kernel.values.items()
            kernel = kernel.fn
        if type(kernel) is not triton.JITFunction or kernel.pre_run_hooks:
            raise CaptureError("something other than triton.heuristics wraps or hooks it")
        self._function, self._arguments, self._grid = kernel, arguments, grid
        self._source = Source(kernel)
        self.configs = configs

        keywords = [config.all_kwargs() for config in configs]
        names = list(dict.fromkeys(name for each in keywords for name in each))
        if arguments.keys() & names or "ir_override" in names:
            raise CaptureError("a config has ir_override, or sets what the caller does")
        self.values: list[dict[str, Value]] = [
            {name: self._value(each[name]) if name in each else _ABSENT for name in names}
            for each in keywords
        ]
        self._indices: dict[str, int] = {}
        for index, values in enumerate(self.values):
            first = self._indices.setdefault(self._text_of(values), index)
            if configs[first].pre_hook is not configs[index].pre_hook:
                raise CaptureError("two configs differ only in their pre_hook")

        kinds = self._text_of_key(specialization)
        if any(config.pre_hook for config in configs):  # They set descriptors' block shapes.
            kinds = re.sub(r"(tensordesc<\w+)\[[\d, ]*\]", r"\1", kinds)
        self.workload: dict[str, Value] = {
            name: value if _is_plain(value) else self._text_of_key(value)
            for name, value in named.items()
            if value is not None
        } | {"specialization": _digest([kinds, rules])}
        self.kernel = {
            "source": self._source.text,
            "entry": self._source.entry,
            "language": "triton",
            "options": ["{launch_keywords}", "{config_keywords}"],
        }
        derived = [text + self._derived(keywords[index]) for text, index in self._indices.items()]
        whole = _digest([self._source.text, self.workload, sorted(derived)])
        self.name = f"{kernel.__name__[:200]}-{whole}"

    @property
    def tensor_names(self) -> set[str]:
        """Of the arguments that are tensors, or hold some."""
        return {name for name, value in self._arguments.items() if _has_tensor(value)}

    def _derived(self, keywords: dict[str, Any]) -> str:
        """What the heuristics add to a config's code. A winner was verified only with that."""
        if not self._heuristics:
            return ""
        values = self._with_heuristics(self._arguments | keywords)
        passed = {each.name for each in self._function.params if not each.is_constexpr}
        return "".join(
            f"{name}={self._text_of_key(values[name])}"
            for name, _ in self._heuristics
            if name not in passed
        )

    def _with_heuristics(self, given: dict[str, Any]) -> dict[str, Any]:
        values = dict(given)
        for name, heuristic in self._heuristics:
            values[name] = heuristic(values | {"grid": self._grid, "warmup": False})
        return values

    def _value(self, value: Any) -> Value:
        return value if _is_plain(value) else self._source.literal(value)

    def _text_of_key(self, value: Any) -> str:
        if isinstance(value, tuple | list):
            return f"({', '.join(map(self._text_of_key, value))})"
        if type(value).__module__ == "torch" and type(value).__name__ == "dtype":
            return str(value)
        return self._source.literal(value)

    @staticmethod
    def _text_of(values: dict[str, Value]) -> str:
        return repr(sorted(pair for pair in values.items() if pair[1] != _ABSENT))

    def index_of(self, values: dict[str, Value]) -> int | None:
        """Of the config that a trial or a best has, if that is among this launch's."""
        return self._indices.get(self._text_of(values))

    def job(self, indices: Collection[int], tensors: "Tensors") -> dict[str, Any]:
        """For these of the configs. Its arguments are those that it adds to `tensors`."""
        chosen = [index for index in self._indices.values() if index in indices]
        parameters = {
            name: list(dict.fromkeys(self.values[index][name] for index in chosen))
            for name in self.values[0]
        }
        # A config's rank is its place in the product of all values.
        ranks, terms, stride = dict.fromkeys(chosen, 0), ["0"], 1
        for name, values in reversed(parameters.items()):
            terms += [f"{n * stride}*({name} == {each!r})" for n, each in enumerate(values) if n]
            for index in chosen:
                ranks[index] += stride * values.index(self.values[index][name])
            stride *= len(values)
        chosen.sort(key=ranks.__getitem__)
        listed = f"[{','.join(str(ranks[index]) for index in chosen)}]"
        is_product = len(chosen) == stride

        rows = [self._evaluate(index, tensors) for index in chosen]
        grids, keywords, zeroed = zip(*rows, strict=True)
        # A config without the pre_hook must not find the tensor zeroed by another's.
        fills = {
            name: _table([int(name not in each) for each in zeroed])
            for name in set().union(*zeroed)
        }
        given = {
            name: self._expression(name, value, tensors)
            for name, value in self._arguments.items()
            if not _has_descriptor(value)
        }
        tensors.fill(fills)
        if self._source.text != self.kernel["source"]:
            raise CaptureError("a heuristic gives a function")
        return {
            "name": self.name,
            "kernel": self.kernel,
            "parameters": parameters,
            "constraints": [] if is_product else [f"config_rank in {listed}"],
            "specialize": {
                name: {"values": [value], "as": "none"} for name, value in self.workload.items()
            },
            "let": {
                "config_rank": f"sum([{', '.join(terms)}])",
                "config_index": (
                    "config_rank" if is_product else f"sum(_r < config_rank for _r in {listed})"
                ),
                "launch_keywords": repr(_as_call(given) or "**{}"),
                "config_keywords": _table([each or "**{}" for each in keywords]),
            },
            "launch": {"grid": [_table(extents) for extents in zip(*grids, strict=True)]},
        }

    def _evaluate(self, index: int, tensors: "Tensors") -> tuple[tuple[int, ...], str, set[str]]:
        """Runs the user's Python as a launch would.

        Gives the grid, the config's keywords, and the tensors that its pre_hook zeroes.
        """
        from tunefleet.triton._tensors import Watched, is_tensor

        config = self.configs[index]
        values = {name: _own_copy(value) for name, value in self._arguments.items()}
        values |= config.all_kwargs()
        zeroed: set[str] = set()
        if config.pre_hook is not None:
            config.pre_hook(
                {
                    name: Watched(name, value, zeroed) if is_tensor(value) else value
                    for name, value in values.items()
                }
            )
        values = self._with_heuristics(values)
        parameters = self._function.signature.parameters
        values = {name: each.default for name, each in parameters.items()} | values
        grid = tuple(map(int, self._grid(dict(values)) if callable(self._grid) else self._grid))
        if 0 in grid:
            raise EmptyGridError

        own = [name for name, value in self._arguments.items() if _has_descriptor(value)]
        own += [name for name in self.values[index] if not _is_plain(config.all_kwargs().get(name))]
        own += [name for name, _ in self._heuristics]
        keywords = {name: self._expression(name, values.get(name), tensors) for name in own}
        return (*grid, 1, 1)[:3], _as_call(keywords), zeroed

    def _expression(self, name: str, value: Any, tensors: "Tensors") -> str:
        from tunefleet.triton._tensors import is_tensor

        if type(value) is TensorDescriptor:
            fields = {
                field: list(map(int, each)) if isinstance(each, tuple | list) else each
                for field, each in vars(value).items()
            }
            texts = {field: self._expression(name, each, tensors) for field, each in fields.items()}
            return f"TensorDescriptor({_as_call(texts)})"
        if type(value) is tuple:
            items = [self._expression(f"{name}_{n}", each, tensors) for n, each in enumerate(value)]
            return f"({''.join(f'{item}, ' for item in items)})"
        return tensors.add(name, value) if is_tensor(value) else self._source.literal(value)


class EmptyGridError(Exception):
    """The launch does nothing, so it tells nothing of its key."""


def _as_call(keywords: dict[str, str]) -> str:
    return ", ".join(f"{name}={text}" for name, text in keywords.items())


def _has_descriptor(value: Any) -> bool:
    if type(value) is tuple:
        return any(map(_has_descriptor, value))
    return isinstance(value, TensorDescriptor)


def _has_tensor(value: Any) -> bool:
    if type(value) is tuple:
        return any(map(_has_tensor, value))
    return hasattr(value, "data_ptr") or isinstance(value, TensorDescriptor)


def _own_copy(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_own_copy, value))
    return copy.copy(value) if isinstance(value, TensorDescriptor) else value
