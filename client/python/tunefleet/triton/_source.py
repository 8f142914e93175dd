"""Writes a live Triton function, and all that it uses, as one module."""

import ast
import inspect
import math
import sys
import types
from typing import Any

import triton
import triton.language as tl

_JIT_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")


class CaptureError(Exception):
    """A launch holds something that a job cannot."""


def _is_on_every_node(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    return package == "triton" or package in sys.stdlib_module_names - {"__main__"}


def _is_triton_function(value: Any) -> bool:
    return isinstance(value, getattr(triton.runtime.jit, "JITCallable", triton.JITFunction))


class Source:
    """It holds no file name, line number or comment, so only the code decides its text."""

    def __init__(self, function: Any) -> None:
        self._values: dict[str, Any] = {"triton": triton, "tl": tl}
        self._statements = ["import triton", "import triton.language as tl"]
        self._passed: list[str] = []
        self.entry = self.name_for(function, function.__name__, set())

    @property
    def text(self) -> str:
        # The server keeps only what the entry rests on.
        kept = [f"{self.entry}.passed = [{', '.join(self._passed)}]"] if self._passed else []
        return "\n".join([*self._statements, *kept, ""])

    def literal(self, value: Any) -> str:
        """An expression that gives `value` in this module."""
        if type(value) is float and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if type(value) in (tuple, list):
            items = "".join(f"{self.literal(item)}, " for item in value)
            return f"({items})" if type(value) is tuple else f"[{items}]"
        if type(value) is tl.constexpr:
            return f"tl.constexpr({self.literal(value.value)})"
        if type(value) is tl.dtype:
            return f"tl.dtype({value.name!r})"
        if _is_triton_function(value):
            name = self.name_for(value, value.__name__, set())
            self._passed += [] if name in self._passed else [name]
            return name
        raise CaptureError(f"it uses a {type(value).__module__}.{type(value).__qualname__}")

    def name_for(self, value: Any, wish: str, local_names: set[str]) -> str:
        """Defines it, if need be."""
        name = wish
        while name in local_names or self._values.get(name, value) is not value:
            name += "_"
        if name not in self._values:
            self._values[name] = value
            try:
                self._statements.append(self._definition(name, value))
            except CaptureError:
                del self._values[name]
                raise
        return name

    def _definition(self, name: str, value: Any) -> str:
        if isinstance(value, types.ModuleType) and _is_on_every_node(value.__name__):
            return f"import {value.__name__} as {name}"
        module, own_name = getattr(value, "__module__", ""), getattr(value, "__name__", "")
        if _is_on_every_node(module) and getattr(sys.modules.get(module), own_name, self) is value:
            return f"from {module} import {own_name} as {name}"
        if _is_triton_function(value):
            return self._function(name, value)
        return f"{name} = {self.literal(value)}"

    def _function(self, name: str, function: Any) -> str:
        (tree,) = ast.parse(function.src).body
        assert isinstance(tree, ast.FunctionDef)
        scope = function.fn.__globals__ | dict(inspect.getclosurevars(function.fn).nonlocals)
        local_names = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)} | {
            node.id
            for node in ast.walk(tree)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
        tree.name, tree.returns = name, None
        if ast.get_docstring(tree) is not None:
            tree.body = tree.body[1:] or [ast.Pass()]
        _Linker(self, scope, set()).visit(tree.args)
        linker = _Linker(self, scope, local_names)
        tree.body = [linker.visit(statement) for statement in tree.body]
        return f"@{self._decorator(function)}\n{ast.unparse(tree)}"

    def _decorator(self, function: Any) -> str:
        if not isinstance(function, triton.JITFunction):
            return "triton.constexpr_function"
        if type(function) is not triton.JITFunction:
            raise CaptureError(f"{function.__name__} is a {type(function).__name__}")
        given = {name: getattr(function, name) for name in _JIT_OPTIONS}
        options = ", ".join(f"{name}={self.literal(each)}" for name, each in given.items() if each)
        return f"triton.jit({options})" if options else "triton.jit"


class _Linker(ast.NodeTransformer):
    """Has each global name, and each `module.name`, mean the same in the source."""

    def __init__(self, source: Source, scope: dict[str, Any], local_names: set[str]) -> None:
        self._source, self._scope, self._local_names = source, scope, local_names

    def visit_arg(self, node: ast.arg) -> ast.AST:
        try:
            return self.generic_visit(node)
        except CaptureError:  # Such as torch.Tensor, which means nothing to Triton.
            return ast.arg(node.arg)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._linked(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self._linked(node)

    def _linked(self, node: ast.expr) -> ast.AST:
        found = self._find(node)
        if not found:
            return self.generic_visit(node)
        wish = ast.unparse(node).replace(".", "_")
        return ast.Name(self._source.name_for(found[0], wish, self._local_names), ast.Load())

    def _find(self, node: ast.expr) -> list[Any]:
        """Its value, if it is a global or an attribute of one of the user's modules."""
        if isinstance(node, ast.Name):
            is_global = node.id in self._scope and node.id not in self._local_names
            return [self._scope[node.id]] if is_global else []
        if isinstance(node, ast.Attribute):
            for owner in self._find(node.value):
                if isinstance(owner, types.ModuleType) and not _is_on_every_node(owner.__name__):
                    return [getattr(owner, node.attr)]
        return []
