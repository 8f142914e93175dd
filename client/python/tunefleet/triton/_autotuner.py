"""Triton's autotuner, with the choice of a config left to Tunefleet."""

import contextlib
import inspect
import itertools
import math
import os
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import triton
from triton._C.libtriton import get_cache_invalidating_env_vars
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources, PTXASError
from triton.runtime.jit import create_function_from_signature

from tunefleet.triton._launch import EmptyGridError, Launch
from tunefleet.triton._lookup import (
    Settings,
    agreed_with_ranks,
    current_target,
    find_best,
    say_once,
)
from tunefleet.triton._source import CaptureError

_MOST_CONFIGS_IN_RANGES = 10_000
_MOST_CONFIGS_FOR_TRITON = 32  # Of ranges, since it would try all.
_CONFIG_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_FP_FUSION = "TRITON_DEFAULT_FP_FUSION"
_HARMLESS_VARIABLES = {_FP_FUSION, "TRITON_DISABLE_LINE_INFO"}


def autotune(
    configs: Any,
    key: Any,
    *arguments: Any,
    wait: bool | None = None,
    upload: bool | None = None,
    server: str = "",
    bests: str | os.PathLike[str] = "",
    baseline: Any = None,
    scratch: Collection[str] = (),
    **keywords: Any,
) -> Callable[[Any], "Autotuner"]:
    """Takes the arguments of triton.autotune, and these (docs/triton.md):

    configs: may also be a dict of each parameter's values, whose product is searched.
    wait: False runs a safe config for a key without a best, and has it tuned for later processes.
        Default: TUNEFLEET_TRITON_WAIT, or else True.
    upload: whether a shared server may have the tensors' contents.
        Default: TUNEFLEET_TRITON_UPLOAD, or else False.
    server: default: TUNEFLEET_SERVER, or else the local server.
    bests: a file from `tunectl export`. Default: TUNEFLEET_BESTS.
    baseline: the config that the others are verified against. Default: the first that runs.
    scratch: the tensors whose contents may differ from config to config.
    """
    has_ranges = isinstance(configs, Mapping)
    listed = _product_of(configs) if has_ranges else configs
    if baseline is not None and baseline not in listed:
        raise ValueError("the baseline is not among the configs")

    def settings() -> Settings:
        return Settings(
            server=server or os.environ.get("TUNEFLEET_SERVER", ""),
            wait=_switch("TUNEFLEET_TRITON_WAIT", "1") if wait is None else wait,
            upload=_switch("TUNEFLEET_TRITON_UPLOAD", "0") if upload is None else upload,
            bests=os.fspath(bests) or os.environ.get("TUNEFLEET_BESTS", ""),
            baseline=baseline,
            scratch=sorted(scratch),
            has_ranges=has_ranges,
        )

    def decorate(kernel: Any) -> Autotuner:
        if unknown := set(scratch) - set(kernel.arg_names):
            raise ValueError(f"scratch: {unknown.pop()!r} is not one of the kernel's arguments")
        return Autotuner(triton.autotune(listed, key, *arguments, **keywords)(kernel), settings)

    return decorate


def _switch(variable: str, default: str) -> bool:
    return (os.environ.get(variable) or default).lower() in ("1", "true", "yes", "on")


def _product_of(ranges: Mapping[str, Any]) -> list[Any]:
    values = {name: list(each) for name, each in ranges.items()}
    count = math.prod(map(len, values.values()))
    if not 0 < count <= _MOST_CONFIGS_IN_RANGES:
        raise ValueError(f"the ranges give {count} configs, not 1 to {_MOST_CONFIGS_IN_RANGES}")
    configs = []
    for row in itertools.product(*values.values()):
        constants = dict(zip(values, row, strict=True))
        options = {name: constants.pop(name) for name in _CONFIG_OPTIONS if name in constants}
        configs.append(triton.Config(constants, **options))
    return configs


def _options_from_environment() -> dict[str, Any]:
    """An agent compiles without Triton's variables."""
    if changed := get_cache_invalidating_env_vars().keys() - _HARMLESS_VARIABLES:
        raise CaptureError(f"{min(changed)} is set")
    is_set = _FP_FUSION in os.environ
    return {"enable_fp_fusion": _switch(_FP_FUSION, "0")} if is_set else {}


@contextlib.contextmanager
def _hashing_triton() -> Iterator[None]:
    """A process's first launch waits for this hash of Triton's files, so a lookup hides in it."""
    module = (
        triton.runtime.cache
        if hasattr(triton.runtime.cache, "triton_key")
        else triton.compiler.compiler
    )
    thread = threading.Thread(target=module.triton_key)
    thread.start()
    try:
        yield
    finally:
        thread.join()


def _is_recording_graph() -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


class Autotuner(triton.runtime.Autotuner):  # type: ignore[misc]
    """It is Triton's in all else, so that is what runs whenever Tunefleet cannot."""

    def __init__(self, original: Any, settings: Callable[[], Settings]) -> None:
        self.__dict__.update(vars(original))
        self._original = original
        self._settings = settings
        self._names = [name for name in self.keys if name in self.arg_names]
        self._bind: Callable[..., Any] = self._bind_at_first
        # By id, with the config itself so that the id stays its own.
        self._keywords: dict[int, tuple[Any, dict[str, Any]]] = {}

    def _bind_at_first(self, *args: Any, **kwargs: Any) -> Any:
        """Triton's own binder tells the specialisation. Ours lacks what a config will add."""
        function = self.fn
        while not isinstance(function, triton.JITFunction):
            function = function.fn
        optional = [
            each.replace(default=None) if each.default is inspect.Parameter.empty else each
            for each in function.signature.parameters.values()
        ]
        backend = triton.compiler.make_backend(triton.runtime.driver.active.get_current_target())
        signature = inspect.Signature(optional)
        self._bind = create_function_from_signature(signature, function.params, backend)
        return self._bind(*args, **kwargs)

    def run(self, *args: Any, grid: Any = None, warmup: bool = False, **kwargs: Any) -> Any:
        key: Any
        try:
            bound, specialization, options = self._bind(*args, **kwargs)
            key = (*specialization, *options.items(), *[bound[name] for name in self._names])
            config = self.cache.get(key)
        except Exception:  # Under the interpreter, or for a call that Triton will refuse.
            key = config = None
        if config is not None:
            return self._launch(config, args, grid, warmup, kwargs)
        if key is None or warmup or len(self.configs) == 1:
            return self._leave_to_triton(None, args, kwargs | {"grid": grid, "warmup": warmup})
        named = {name: bound[name] for name in self._names}
        return self._run_new(
            key, named, (specialization, sorted(options.items())), args, grid, kwargs
        )

    def _launch(self, config: Any, args: Any, grid: Any, warmup: bool, kwargs: Any) -> Any:
        self.best_config = config
        if id(config) not in self._keywords:
            self._keywords[id(config)] = config, config.all_kwargs()
        keywords = self._keywords[id(config)][1]
        if config.pre_hook is not None:
            given = dict(zip(self.arg_names, args, strict=False), grid=grid, warmup=warmup)
            config.pre_hook(given | kwargs | keywords)
        return self.fn.run(*args, grid=grid, warmup=warmup, **kwargs, **keywords)

    def _run_new(
        self,
        key: Any,
        named: dict[str, Any],
        specialization: Any,
        args: Any,
        grid: Any,
        kwargs: Any,
    ) -> Any:
        whole = kwargs | {"grid": grid, "warmup": False}
        self.nargs: Any = dict(zip(self.arg_names, args, strict=False))
        arguments, configs = self.nargs | kwargs, list(self.prune_configs(whole))
        self.nargs = None
        settings, usable = self._settings(), configs
        is_lasting, has_failed, order = True, False, None
        try:
            arguments = _options_from_environment() | arguments
            rules = [settings.scratch, str(settings.baseline), arguments.get("enable_fp_fusion")]
            if len(configs) > 1:
                with _hashing_triton():
                    launch = Launch(self.fn, arguments, grid, named, specialization, configs, rules)
                    order = [_choose(launch, settings)]
        except EmptyGridError:
            is_lasting = False
        except Exception as error:
            has_failed = True
            usable = [configs[index] for index in getattr(error, "usable", range(len(configs)))]
            outcome = "Triton tunes" if settings.wait else "the first config runs"
            if isinstance(error, CaptureError):
                say_once(f"{outcome} for {self.base_fn.__name__}, since {error}")
            else:
                say_once(f"{outcome} instead: {str(error) or type(error).__name__}")
        if has_failed and settings.wait:
            if settings.has_ranges:
                usable = usable[:: math.ceil(len(usable) / _MOST_CONFIGS_FOR_TRITON)]
            result = self._leave_to_triton(usable, args, whole)
            self.cache[key] = self.best_config
            return result

        # Only a config that nobody has tried may fail to compile or to fit.
        candidates = [configs[index] for index in order or ()] + usable
        for config in candidates:
            try:
                result = self._launch(config, args, grid, False, kwargs)
            except (OutOfResources, CompileTimeAssertionFailure, PTXASError):
                if config is candidates[-1]:
                    raise
                continue
            if is_lasting:
                self.cache[key] = config
            return result
        raise AssertionError("Triton's pruning leaves a config")

    def _leave_to_triton(self, pruned: list[Any] | None, args: Any, kwargs: Any) -> Any:
        original = self._original
        original.configs = self.configs
        if pruned is not None:
            original.prune_configs = lambda _: pruned
            if len(pruned) == 1:
                original.configs = pruned
        try:
            return original.run(*args, **kwargs)
        finally:
            vars(original).pop("prune_configs", None)
            self.best_config = getattr(original, "best_config", None)


def _choose(launch: Launch, settings: Settings) -> int:
    target = current_target()
    index = find_best(launch, target, settings)
    if index is None and _is_recording_graph():
        raise CaptureError("a CUDA graph is being recorded")
    if index is None:
        # NumPy and the rest are slow to import, and a tuned key needs none of it.
        from tunefleet.triton._tuning import Tuning, nearest_safe

        if settings.wait:
            index = Tuning(launch, target, settings).wait_for_best()
        else:
            index = nearest_safe(launch, target, settings) or 0
            try:
                Tuning(launch, target, settings).submit_for_later()
            except EmptyGridError:
                raise
            except Exception as error:
                say_once(f"a miss is not being tuned: {error}")
    return agreed_with_ranks(launch, target, index)
