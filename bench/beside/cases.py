"""The kernels. Every tool gets its space, launch and arguments from the same job file."""

import itertools
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np  # type: ignore[import-not-found, unused-ignore]
import yaml  # type: ignore[import-untyped, unused-ignore]

from beside.settings import ROOT

KERNELS = ROOT / "bench/kernels"

Config = dict[str, int]


def key_of(config: Config) -> str:
    return ", ".join(f"{name}={value}" for name, value in sorted(config.items()))


class Case:
    """A job file with lists for values and the output first. Its first workload counts."""

    def __init__(self, job_file: Path, right_output: Callable[..., Any] | None = None) -> None:
        self.job_file = job_file
        self.right_output = right_output  # From the other arguments.
        self.job = yaml.safe_load(job_file.read_text())
        self.source_file: Path = job_file.parent / self.job["kernel"]["file"]
        self.entry: str = self.job["kernel"]["entry"]
        self.parameters: dict[str, list[int]] = self.job["parameters"]
        self.is_opencl = self.source_file.suffix == ".cl"
        self.is_cuda = self.source_file.suffix == ".cu"
        self._workload = {name: values[0] for name, values in self.job["workloads"].items()}

    def changed(self, changes: dict[str, Any], folder: Path) -> "Case":
        """A copy in `folder`, with some of the job's keys replaced."""
        folder.mkdir(exist_ok=True)
        shutil.copy(self.source_file, folder)
        job_file = folder / self.job_file.name
        job_file.write_text(yaml.safe_dump(self.job | changes, sort_keys=False))
        return Case(job_file, self.right_output)

    def evaluate(self, expression: str | int, config: Config) -> int:
        # The job file's expressions mean what they mean in Python.
        return int(eval(str(expression), self._workload | config))

    def allows(self, config: Config) -> bool:
        return all(self.evaluate(each, config) for each in self.job.get("constraints", []))

    def restrictions(self) -> list[str]:
        """The constraints, with numbers in the place of the workload's names."""
        return [
            re.sub(r"\w+", lambda word: str(self._workload.get(word[0], word[0])), constraint)
            for constraint in self.job.get("constraints", [])
        ]

    def configs(self) -> list[Config]:
        points = itertools.product(*self.parameters.values())
        every = (dict(zip(self.parameters, point, strict=True)) for point in points)
        return list(filter(self.allows, every))

    def launch(self, part: str, config: Config) -> tuple[int, ...]:
        return tuple(self.evaluate(each, config) for each in self.job["launch"][part])

    def source(self, config: Config) -> str:
        """With those of the parameters that it names."""
        text = self.source_file.read_text()
        lines = [
            f"constexpr int {name} = {value};\n"
            if "loop_unroll_factor" in name
            else f"#define {name} {value}\n"
            for name, value in config.items()
            if name in text
        ]
        return "".join(lines) + text

    def arguments(self) -> list[Any]:
        random = np.random.default_rng(0)
        made: list[Any] = []
        for argument in self.job["arguments"]:
            element = np.dtype(argument["type"]).type
            if "value" in argument:
                made.append(element(self.evaluate(argument["value"], {})))
            else:
                made.append(random.random(self.evaluate(argument["size"], {})).astype(element))
        return made

    def answer(self, arguments: list[Any]) -> Any:
        assert self.right_output
        return self.right_output(*arguments[1:]).ravel().astype(arguments[0].dtype)


def product(a: Any, b: Any, n: int) -> Any:
    return a.reshape(n, n).astype(np.float64) @ b.reshape(n, n)


def batch_product(a: Any, b: Any, m: int, n: int, k: int) -> Any:
    return a.reshape(m, k).astype(np.float64) @ b.reshape(k, n)


def convolution(image: Any, weights: Any, n: int) -> Any:
    side = round(len(weights) ** 0.5)
    padded = image.reshape(n + side - 1, -1).astype(np.float64)
    return sum(
        weights[y * side + x] * padded[y : y + n, x : x + n]
        for y in range(side)
        for x in range(side)
    )


GEMM = Case(ROOT / "tests/cases/gemm/job.yaml", product)
BATCH_GEMM = Case(KERNELS / "batch_gemm.yaml", batch_product)
OPENMP = Case(KERNELS / "blocked_product.yaml", product)
CONVOLUTION = Case(KERNELS / "convolution.yaml", convolution)
CUDA_PLAIN = Case(KERNELS / "cuda_product.yaml")
CUDA_HALF = Case(KERNELS / "cuda_gemm.yaml")
GPU_GEMM = Case(KERNELS / "gpu_gemm.yaml", product)
GPU_CONVOLUTION = Case(KERNELS / "gpu_convolution.yaml", convolution)
