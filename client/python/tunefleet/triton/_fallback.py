"""Has Triton's own autotuner choose a config, without the harm that it does to tensors."""

import contextlib
import copy
import sys
import types
from collections.abc import Iterator
from typing import Any

from triton.tools.tensor_descriptor import TensorDescriptor

# A host that runs out of memory is worse. Outputs are seldom a launch's largest tensors.
_MOST_SAVED_BYTES = 2 << 30


def choose_with_triton(original: Any, configs: list[Any], args: Any, kwargs: Any) -> Any:
    """One of `configs`. `original` times them unless it has a choice, and launches no more."""
    saved: list[list[tuple[Any, Any]]] = []

    def bench(*arguments: Any, **keywords: Any) -> Any:
        if not saved:
            saved.append(_copies([*args, *kwargs.values()]))
        original.nargs = chooser.nargs
        return original._bench(*arguments, **keywords)

    if len(configs) == 1:
        return configs[0]
    # Its keys are coarser than ours, so it may have chosen a config that is wrong for this one.
    original.cache = {key: config for key, config in original.cache.items() if config in configs}
    chooser = copy.copy(original)
    chooser.configs, chooser.prune_configs, chooser._bench = configs, lambda _: configs, bench
    chooser.fn = types.SimpleNamespace(fn=original.fn, run=lambda *_, **__: None)
    try:
        chooser.run(*args, **kwargs)
    finally:
        original.nargs = None
        for copies in saved:
            for tensor, contents in copies:
                _restore(tensor, contents)
    return chooser.best_config


def _tensors_in(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, tuple):
            yield from _tensors_in(value)
        elif isinstance(value, TensorDescriptor) or type(value).__name__ == "TensorWrapper":
            yield from _tensors_in([value.base])
        elif hasattr(value, "clone") and hasattr(value, "copy_"):
            yield value


def _is_torchs(tensor: Any) -> bool:
    return isinstance(tensor, getattr(sys.modules.get("torch"), "Tensor", ()))


def _copies(values: Any) -> list[tuple[Any, Any]]:
    """PyTorch's are on the host, since the GPU may be full."""
    copies, room = [], _MOST_SAVED_BYTES
    for tensor in sorted(_tensors_in(values), key=lambda each: getattr(each, "nbytes", 0)):
        room -= getattr(tensor, "nbytes", 0)
        if room < 0:
            break
        with contextlib.suppress(RuntimeError, MemoryError):
            copies.append((tensor, _on_host(tensor) if _is_torchs(tensor) else tensor.clone()))
    return copies


def _on_host(tensor: Any) -> Any:
    layout = sys.modules["torch"].contiguous_format
    return tensor.detach().to("cpu", copy=True, memory_format=layout)


def _restore(tensor: Any, contents: Any) -> None:
    if not _is_torchs(tensor):
        tensor.copy_(contents)
        return
    torch = sys.modules["torch"]
    with contextlib.suppress(RuntimeError, MemoryError), torch.inference_mode():
        # An input is left alone, since other streams may be reading it.
        now, before = (each.reshape(-1).view(torch.uint8) for each in (_on_host(tensor), contents))
        if not torch.equal(now, before):
            tensor.data.copy_(contents)
