"""Compiles one job's configs with Triton's own JIT, for a GPU that it never touches.

triton_compiler.cc runs it in a folder of its own, with a backend, an architecture and a warp size.
It answers with the code, and with the launch facts that agent/worker/launch_facts.h describes.
"""

import contextlib
import functools
import importlib.machinery
import importlib.util
import io
import json
import os
import re
import struct
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# They would change the code, and no key of a trial knows of them.
for _name in list(os.environ):
    if re.match("(TRITON|MLIR|LLVM|AMDGCN|PTXAS|DISABLE|NVPTX)_(?!.*PATH$)", _name):
        del os.environ[_name]
os.environ |= {"TRITON_CACHE_DIR": os.path.abspath("cache"), "TRITON_DUMP_PTXAS_LOG": "1"}

import triton  # noqa: E402
import triton.language as tl  # noqa: E402
from triton.backends.compiler import GPUTarget  # noqa: E402
from triton.tools.tensor_descriptor import TensorDescriptor  # noqa: E402

CHANNEL = 3

# In the order of Argument::Kind and NumberType::Kind.
KINDS = ("scalar", "buffer", "texture", "local", "vector", "null", "struct", "tensor_map")
NUMBERS = ("int", "uint", "float", "bfloat", "complex", "e2m1", "e4m3", "e5m2")

# By Triton's names of types, for `struct`.
FORMATS = {"i1": "b", "i8": "b", "i16": "h", "i32": "i", "i64": "q"}
FORMATS |= {"u1": "B", "u8": "B", "u16": "H", "u32": "I", "u64": "Q"}
FORMATS |= {"fp16": "e", "fp32": "f", "fp64": "d"}


class JobError(Exception):
    """The job does not fit the kernel."""


class Buffer:
    """As much of a tensor as the JIT looks at."""

    def __init__(self, position: int, dtype: Any, offset: int, size_bytes: int) -> None:
        self.position, self.dtype, self.offset, self.size_bytes = (
            position,
            dtype,
            offset,
            size_bytes,
        )

    def data_ptr(self) -> int:
        return 4096 + self.offset

    def ptr_range(self) -> int:
        return self.offset + self.size_bytes

    def element_size(self) -> int:
        return max(int(self.dtype.primitive_bitwidth) // 8, 1)

    def view(self, dtype: Any) -> "Buffer":
        return Buffer(self.position, dtype, self.offset, self.size_bytes)


def dtype_of(argument: dict[str, Any]) -> Any:
    number = NUMBERS[argument["number"]]
    if number == "complex":
        raise JobError(f'"{argument["name"]}": Triton has no complex numbers')
    tiny = {"e2m1": "uint8", "e4m3": "float8e4nv", "e5m2": "float8e5"}
    return getattr(tl, tiny.get(number, f"{number}{8 * argument['element_bytes']}"))


def value_of(position: int, argument: dict[str, Any]) -> Any:
    """What a program would pass for a job's argument."""
    kind, data = KINDS[argument["kind"]], bytes(argument["value"])
    if kind == "null":
        return None
    dtype = dtype_of(argument)
    if kind == "scalar" and dtype.is_int():
        return int.from_bytes(data, "little", signed=dtype.is_int_signed())
    if kind == "scalar" and dtype.name in FORMATS:
        return struct.unpack(FORMATS[dtype.name], data)[0]
    buffer = Buffer(position, dtype, argument["offset"], argument["bytes"])
    if kind == "buffer":
        return buffer
    if kind == "tensor_map":
        strides = [1, *(stride // argument["element_bytes"] for stride in argument["stride_bytes"])]
        return TensorDescriptor(
            buffer, argument["shape"][::-1], strides[::-1], argument["box"][::-1]
        )
    what = f"{dtype} scalar" if kind == "scalar" else kind
    raise JobError(f'"{argument["name"]}": a Triton kernel takes no {what}')


@functools.cache
def load(folder: str, file: str) -> types.ModuleType:
    """As a part of a package, so that both kinds of import find the files beside it."""
    package = sys.modules["job"] = types.ModuleType("job")
    package.__path__ = [folder]
    path = Path(folder, file)
    sys.path.insert(0, str(path.parent))
    name = ".".join(["job", *Path(file).parent.parts, "__source__"])
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader))
    module.__file__ = str(path)
    sys.modules[name] = module
    loader.exec_module(module)
    return module


def call_of(
    request: dict[str, Any], known: set[str], scope: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The arguments by position, and the keywords. A parameter need not be among the `known`."""
    keywords = {}
    for name, value in json.loads(request["parameters"]).items():
        is_type = isinstance(value, str) and value.startswith("tl.")
        if name in known:
            keywords[name] = getattr(tl, value[3:]) if is_type else value
    given = enumerate(request["arguments"])
    arguments = {argument["name"]: value_of(position, argument) for position, argument in given}
    taken: set[str] = set()
    for option in request["options"]:
        code = compile(f"(lambda **keywords: keywords)({option})", "options", "eval")
        keywords |= eval(code, scope | {"tl": tl, "TensorDescriptor": TensorDescriptor} | arguments)
        taken.update(code.co_names)
    return [value for name, value in arguments.items() if name not in taken], keywords


def literal(kind: str, value: Any) -> dict[str, Any]:
    if kind == "bf16":
        return {"value": list(struct.pack("f", value)[2:])}
    return {"value": list(struct.pack(FORMATS[kind], value))}


def descriptor_parameters(descriptor: Any, layout: Any) -> Iterator[dict[str, Any]]:
    """`layout` is the compiler's for a tensor map. Without one it has made the loads itself."""
    shape, strides = list(descriptor.shape), list(descriptor.strides)
    flags = [descriptor.padding == "nan"] if hasattr(descriptor, "padding") else []
    flags += [descriptor.round_f32_to_tf32] if hasattr(descriptor, "round_f32_to_tf32") else []
    if layout is None:
        yield {"argument": descriptor.base.position}
        yield from (literal("i64", extent) for extent in shape + strides)
        yield from (literal("i1", flag) for flag in flags)
    elif any(flags) or layout.get("fp4_padded", True) or layout.get("is_im2col"):
        raise JobError("only NVIDIA's plain tensor maps, which pad with zeros, are supported")
    else:
        yield {
            "argument": descriptor.base.position,
            "shape": shape[::-1],
            "box": layout["block_size"][::-1],
            "stride_bytes": [stride * layout["elem_size"] for stride in strides[-2::-1]],
            "swizzle_bytes": (0, 32, 64, 128)[layout["swizzle"]],
        }
    yield from (literal("i32", extent) for extent in shape)
    yield from (literal("i64", stride) for stride in strides)


def parameters_of(kind: Any, value: Any, layouts: Iterator[Any]) -> Iterator[dict[str, Any]]:
    """What Triton's launcher passes for one argument."""
    if isinstance(kind, tuple):
        for part, item in zip(kind, value, strict=True):
            yield from parameters_of(part, item, layouts)
    elif kind.startswith("tensordesc"):
        yield from descriptor_parameters(value, next(layouts, None))
    elif kind.startswith("*"):
        yield (
            {"argument": value.position}
            if isinstance(value, Buffer)
            else literal("u64", value or 0)
        )
    elif kind != "constexpr":
        yield literal(kind, value)


def parameter_count(kernel: Any) -> int:
    if "ptx" in kernel.asm:
        return int(kernel.asm["ptx"].partition(".entry ")[2].partition(")")[0].count(".param "))
    return len(re.findall(r"\.value_kind: +(?!hidden_| )", kernel.asm["amdgcn"]))


def launch_facts(kernel: Any, values: dict[str, Any], warp_size: int) -> dict[str, Any]:
    facts = kernel.metadata._asdict()
    if (facts.get("tmem_size") or 0) > 512:
        raise JobError(f"it needs {facts['tmem_size']} columns of tensor memory, of 512")
    layouts = iter(facts.get("tensordesc_meta") or ())
    parameters = [
        parameter
        for name, kind in kernel.src.signature.items()
        for parameter in parameters_of(kind, values[name], layouts)
    ]
    # Pointers to scratch memory follow, and how many depends on the version.
    hidden = parameter_count(kernel) - len(parameters)
    if not 0 <= hidden <= 2:
        raise JobError(f"Triton {triton.__version__} passes this kernel's arguments in a new way")
    for name in ("global_scratch_size", "profile_scratch_size")[:hidden]:
        size = facts.get(name)
        parameters.append({"scratch_bytes": size} if size else literal("u64", 0))
    blocks = facts["num_ctas"]
    return {
        "threads": facts["num_warps"] * warp_size,
        "shared_bytes": facts["shared"],
        "cluster": (blocks > 1 and facts.get("cluster_dims")) or [blocks, 1, 1],
        "cooperative": bool(facts.get("launch_cooperative_grid")),
        "parameters": parameters,
    }


def resources_in(report: str) -> dict[str, int]:
    """`report` is what ptxas printed, or AMD's assembly."""
    resources = {}
    if found := re.search(r"Used (\d+) registers|\.vgpr_count: +(\d+)", report):
        resources["registers"] = int(found[1] or found[2])
    if spills := re.findall(r"(\d+) bytes spill", report):
        resources["spill_bytes"] = sum(map(int, spills))
    return resources


class Server:
    def __init__(self, backend: str, architecture: str, warp_size: str) -> None:
        chip = int(re.sub(r"\D", "", architecture)) if backend == "cuda" else architecture
        self.target = GPUTarget(backend, chip, int(warp_size))
        triton.runtime.driver.set_active(
            types.SimpleNamespace(
                get_current_target=lambda: self.target,
                get_current_device=lambda: 0,
                get_current_stream=lambda _: 0,
            )
        )
        # The cache is this process's own, so it is spared hashing all of Triton.
        for module in (triton.runtime.cache, triton.compiler.compiler):
            module.triton_key = str
        compiler = triton.compiler.make_backend(self.target)
        # AMD's own would import PyTorch, which takes seconds.
        type(compiler).is_within_2gb = staticmethod(lambda each: each.ptr_range() < 2**31)
        self.options = set(vars(compiler.parse_options({})))
        self.own_modules = set(sys.modules)
        self.reports: dict[str, str] = {}

    def compile(self, request: dict[str, Any]) -> dict[str, Any]:
        scope = vars(load(request["folder"], request["file"]))
        entry: Any = scope.get(request["entry"])
        function = entry
        while isinstance(function, triton.runtime.Heuristics):
            function = function.fn
        if not isinstance(function, triton.JITFunction):
            raise JobError(f'{request["file"]} has no @triton.jit function "{request["entry"]}"')
        arguments, keywords = call_of(request, self.options | set(function.arg_names), scope)
        # A config may set any of the parameters, and the arguments fill the others in order.
        derived = {name for each in wrappers_of(entry) for name in each.values}
        open_names = [name for name in function.arg_names if name not in keywords.keys() | derived]
        if len(arguments) > len(open_names):
            raise JobError(
                f'"{request["entry"]}" takes {len(open_names)} arguments ({", ".join(open_names)}) '
                f"beside its parameters, but the job passes {len(arguments)}"
            )
        keywords |= zip(open_names, arguments, strict=False)

        values = {name: each.default for name, each in function.signature.parameters.items()}
        function.pre_run_hooks = [lambda **given: values.update(given)]
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            kernel = entry.run(grid=(1,), warmup=True, **keywords)
        report = self.reports.setdefault(kernel.hash, printed.getvalue())
        Path("code").write_bytes(kernel.kernel)
        return resources_in(kernel.asm.get("amdgcn", report)) | {
            "symbol": kernel.name,
            "launch": launch_facts(kernel, values, self.target.warp_size),
        }

    def node_files(self, folder: str) -> list[str]:
        """Of the installed packages that the job has imported, those files that have kernels."""
        return sorted(
            path
            for name in sys.modules.keys() - self.own_modules
            if (path := vars(sys.modules[name] or sys).get("__file__"))
            and not name.startswith("triton.")
            and not path.startswith(folder)
            and any(
                type(value) in (triton.JITFunction, tl.constexpr)
                for value in vars(sys.modules[name]).values()
            )
        )

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            answer = self.compile(request)
        except Exception as error:
            answer = {"error": describe(error, request["folder"])}
        return answer | {"node_files": self.node_files(request["folder"])}


def wrappers_of(entry: Any) -> Iterator[Any]:
    while isinstance(entry, triton.runtime.Heuristics):
        yield entry
        entry = entry.fn


def describe(error: BaseException, folder: str) -> str:
    """With its causes, and with its places in the job's files."""
    if isinstance(error, JobError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [
        f"{each.filename}:{each.lineno}: " for each in frames if each.filename.startswith(folder)
    ]
    text = "".join(lines[-1:] + traceback.format_exception_only(error))
    text = text.replace(folder + "/", "").replace("dynamic_func()", "the kernel is")
    if isinstance(error, MemoryError):
        return "out of memory"
    return text + (describe(error.__cause__, folder) if error.__cause__ else "")


def main() -> None:
    server = Server(*sys.argv[1:])
    sys.dont_write_bytecode = True
    os.set_inheritable(CHANNEL, False)
    home = os.getcwd()
    while os.write(CHANNEL, b"!") and os.read(CHANNEL, 1):
        answer = server.answer(json.loads(Path(home, "request").read_bytes()))
        Path(home, "answer").write_text(json.dumps(answer))


main()
