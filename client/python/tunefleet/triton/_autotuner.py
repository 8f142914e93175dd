"""Triton's autotuner, with the choice of a config left to Tunefleet."""

import contextlib
import functools
import inspect
import itertools
import math
import os
import sys
import threading
from collections.abc import Callable, Collection, Mapping
from typing import Any

import triton
from triton._C.libtriton import get_cache_invalidating_env_vars
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources, PTXASError
from triton.runtime.jit import create_function_from_signature

from tunefleet.triton._launch import EmptyGridError, Launch
from tunefleet.triton._lookup import (
    Settings,
    UnverifiedError,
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
_SHORT_SWITCH_INTERVAL_S = 50e-6

_first_hashing = threading.Lock()  # Never released.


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

    def settings(original: Any) -> Settings:
        return Settings(
            server=server or os.environ.get("TUNEFLEET_SERVER", ""),
            wait=_switch("TUNEFLEET_TRITON_WAIT", "1") if wait is None else wait,
            upload=_switch("TUNEFLEET_TRITON_UPLOAD", "0") if upload is None else upload,
            bests=os.fspath(bests) or os.environ.get("TUNEFLEET_BESTS", ""),
            baseline=baseline,
            scratch=sorted(scratch),
            has_ranges=has_ranges,
            reset_to_zero=original.reset_to_zero,
            restore_value=original.restore_value,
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


def _hash_briskly(hash_files: Callable[[], Any]) -> None:
    """It needs the GIL twice for each MiB, and would wait 5 ms each time."""
    if not _first_hashing.acquire(blocking=False):  # A second would find the short interval usual.
        return
    usual, is_hashing = sys.getswitchinterval(), True

    def restore() -> None:
        # The program may have set its own meanwhile. Python keeps whole microseconds.
        if is_hashing and sys.getswitchinterval() <= _SHORT_SWITCH_INTERVAL_S < usual:
            sys.setswitchinterval(usual)

    os.register_at_fork(after_in_child=restore)  # A child lacks this thread.
    if usual > _SHORT_SWITCH_INTERVAL_S:
        sys.setswitchinterval(_SHORT_SWITCH_INTERVAL_S)
    try:
        hash_files()
    finally:
        restore()
        is_hashing = False


@functools.cache
def _hashing_of_triton() -> threading.Thread:
    """A process's first launch waits for a hash of Triton's files, so all else hides in that."""
    module = (
        triton.runtime.cache
        if hasattr(triton.runtime.cache, "triton_key")
        else triton.compiler.compiler
    )

    thread = threading.Thread(target=_hash_briskly, args=[module.triton_key])
    thread.start()
    return thread


def _backend() -> Any:
    return triton.compiler.make_backend(triton.runtime.driver.active.get_current_target())


def _is_recording_graph() -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


class Autotuner(triton.runtime.Autotuner):  # type: ignore[misc]
    """It is Triton's in all else, so that is what runs whenever Tunefleet cannot."""

    def __init__(self, original: Any, settings: Callable[[Any], Settings]) -> None:
        self.__dict__.update(vars(original))
        self._original = original
        self._settings = settings
        self._names = [name for name in self.keys if name in self.arg_names]
        self._bind: Callable[..., Any] = self._bind_at_first
        self.cache: dict[Any, Any] = {}
        # By the same keys, as they were tuned: pruning may change a config for another key.
        self._keywords: dict[Any, dict[str, Any]] = {}

    def _bind_at_first(self, *args: Any, **kwargs: Any) -> Any:
        """Triton's own binder tells the specialisation. Ours lacks what a config will add."""
        function = self.fn
        while not isinstance(function, triton.JITFunction):
            function = function.fn
        _hashing_of_triton()
        optional = [
            each.replace(default=None) if each.default is inspect.Parameter.empty else each
            for each in function.signature.parameters.values()
        ]
        signature = inspect.Signature(optional)
        self._bind = create_function_from_signature(signature, function.params, _backend())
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
            return self._launch(config, self._keywords[key], args, grid, warmup, kwargs)
        if key is None or warmup:
            self._original.configs = self.configs
            result = self._original.run(*args, grid=grid, warmup=warmup, **kwargs)
            self.best_config = self._original.best_config
            return result

        named = {name: bound[name] for name in self._names}
        kinds = specialization, sorted(options.items())
        candidates, is_lasting = self._candidates(named, kinds, args, grid, kwargs)
        _hashing_of_triton().join()
        # Only a config that nobody has tried may fail to compile or to fit.
        for place, config in enumerate(candidates, 1):
            keywords = config.all_kwargs()
            try:
                result = self._launch(config, keywords, args, grid, False, kwargs)
            except (OutOfResources, CompileTimeAssertionFailure, PTXASError):
                if place == len(candidates):
                    raise
                continue
            if is_lasting:
                self._keywords[key], self.cache[key] = keywords, config
            return result
        raise AssertionError("Triton's pruning leaves a config")

    def _launch(
        self, config: Any, keywords: Any, args: Any, grid: Any, warmup: bool, kwargs: Any
    ) -> Any:
        self.best_config = config
        if config.pre_hook is not None:
            given = dict(zip(self.arg_names, args, strict=False), grid=grid, warmup=warmup)
            config.pre_hook(given | kwargs | keywords)
        return self.fn.run(*args, grid=grid, warmup=warmup, **kwargs, **keywords)

    def _candidates(
        self, named: dict[str, Any], specialization: Any, args: Any, grid: Any, kwargs: Any
    ) -> tuple[list[Any], bool]:
        """The configs to try for a new key, and whether the one that runs should stay."""
        whole = kwargs | {"grid": grid, "warmup": False}
        self.nargs: Any = dict(zip(self.arg_names, args, strict=False))
        arguments = self.nargs | kwargs
        configs = list(self.prune_configs(whole)) if len(self.configs) > 1 else self.configs
        self.nargs = None
        if len(configs) == 1:
            return configs, True
        settings, launch, chosen = self._settings(self._original), None, None
        usable = sorted(configs, key=lambda config: not settings.is_baseline(config))
        triton_tunes = settings.wait
        try:
            arguments = _options_from_environment() | arguments
            rules = [settings.scratch, str(settings.baseline), arguments.get("enable_fp_fusion")]
            launch = Launch(self.fn, arguments, grid, named, specialization, configs, rules)
            _backend().hash()  # The launch needs it too, and it runs the assembler.
            index = None
            # A process of this machine may be about to verify it, on other data.
            with contextlib.suppress(*[UnverifiedError] if settings.wait else []):
                index = find_best(launch, current_target(), settings)
            if index is None and not _is_recording_graph():
                index = _choose_for_miss(launch, settings)
            chosen = None if index is None else configs[index]
        except EmptyGridError:
            return usable, False
        except Exception as error:
            if hasattr(error, "usable"):
                usable = [configs[index] for index in error.usable]
            outcome = "Triton tunes" if settings.wait else "the first config runs"
            if getattr(error, "runs_first", False):
                triton_tunes = False
                say_once(f"{self.base_fn.__name__} runs untuned, with ({usable[0]}): {error}")
            elif isinstance(error, CaptureError):
                say_once(f"{outcome} for {self.base_fn.__name__}, since {error}")
            else:
                say_once(f"{outcome} instead: {str(error) or type(error).__name__}")

        if chosen is None and _is_recording_graph():
            # Nothing can be timed now. Triton would run what it has for the named arguments.
            tail = len(named)
            alike = [
                config
                for key, config in self.cache.items()
                if key[len(key) - tail :] == tuple(named.values()) and config in usable
            ]
            return alike + usable, False
        if chosen is None and triton_tunes:
            from tunefleet.triton._fallback import choose_with_triton

            _hashing_of_triton().join()
            step = math.ceil(len(usable) / _MOST_CONFIGS_FOR_TRITON) if settings.has_ranges else 1
            chosen = choose_with_triton(self._original, usable[::step], args, whole)
        chosen = chosen or usable[0]
        if launch is not None:
            agreed = configs[agreed_with_ranks(launch, configs.index(chosen))]
            chosen = agreed if agreed in usable else chosen
        return [chosen, *usable], True


def _choose_for_miss(launch: Launch, settings: Settings) -> int | None:
    # NumPy and the rest are slow to import, and a tuned key needs none of it.
    from tunefleet.triton._nearest import nearest_safe
    from tunefleet.triton._tuning import Tuning

    target = current_target()
    if settings.wait:
        return Tuning(launch, target, settings).wait_for_best()
    index = nearest_safe(launch, target, settings)
    try:
        Tuning(launch, target, settings).submit_for_later()
    except EmptyGridError:
        raise
    except Exception as error:
        say_once(f"a miss is not being tuned: {error}")
    return index
