"""Prints random expressions, each with what Python makes of it: python_oracle.py SEED COUNT.

A line is the expression, a tab, and the outcome as python_test.cc spells it.
"""

import ast
import math
import operator
import random
import struct
import sys
from collections.abc import Callable
from typing import Any

NAMES = {"n": 12, "m": -5, "x": 2.5, "on": True, "s": "float", "sizes": [4, 8, 16]}
INTEGERS = [
    *("0", "1", "2", "3", "7", "-1", "-3", "63", "64", "n", "m", "on", "False", "1_000", "0x10"),
    *("9007199254740993", "9223372036854775807", "(-9223372036854775807 - 1)", "3037000500"),
]
FLOATS = [
    "0.0",
    "-0.0",
    ".5",
    "2.",
    "-7.5",
    "x",
    "1e-4",
    "0.1",
    "2.675",
    "1e308",
    "2.0**53",
    "2.0**63",
]
STRINGS = ["''", "'a'", '"flo"', "s", "'µs'", "'12'", "' -3 '", "'1e3'", "'007'"]
ARITHMETIC = ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^"]
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
}

# {N} is a number, {I} a small integer, {L} a sequence, {A} anything, {O} and {C} operators.
NUMBER_FORMS = [
    *["{N} {O} {N}", "({N} {O} {N})"] * 6,
    *("-{N}", "+{N}", "~{N}", "(not {A})", "({N} {C} {N})", "({N} {C} {N} {C} {N})"),
    *("({A} {C} {A})", "({L} {C} {L})", "({A} in {L})", "({N} not in {L})", "{L}[{I}]"),
    *("({N} and {N} or {N})", "({N} if {A} else {N} if {A} else {N})", "len({L})"),
    *("min({L})", "max({L})", "min({N}, {N})", "max({N}, {N}, {N})", "sum({L})", "abs({N})"),
    *("int({A})", "float({A})", "round({N})", "round({N}, {I})", "math.ceil({N})", "floor({N})"),
    *("log2({N})", "math.sqrt({N})", "ceil_div({I}, {I})", "any({L})", "all({L})"),
    *("any(12 // n == {I} for n in {L})", "all(n {O} {N} for n in {L})", "sum(n for n in {L})"),
]
SEQUENCE_FORMS = [
    *("[]", "[{N}, {N}, {N}]", "[{A}, {A},]", "({A},)", "({N}, {N})", "range({I})", "list({L})"),
    *("range({I}, {I}, {I})", "({L} + {L})", "({L} * {I})", "({I} * {L})", "({L} or {L})"),
    *("{L}[{I}:]", "{L}[:{I}]", "{L}[::{I}]", "{L}[{I}:{I}:{I}]", "[{N} for n in {L}]"),
    *("[(n, m) for n in {L} if {N} for m in {L} if n != m]", "[n for n in {L} for n in {L}]"),
]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def make(self, kind: str, depth: int) -> str:
        choose = self.random.choice
        if kind == "O":
            return choose(ARITHMETIC[:7] * 2 + ARITHMETIC)
        if kind == "C":
            return choose(COMPARISONS)
        if kind == "I":
            return str(self.random.randint(-4, 6))
        if kind == "A":
            kind = choose("NNL")
        if depth == 0 or self.random.random() < 0.2:
            return choose(INTEGERS + FLOATS if kind == "N" else STRINGS + ["sizes"] * 9)
        head, *holes = choose(NUMBER_FORMS if kind == "N" else SEQUENCE_FORMS).split("{")
        return head + "".join(self.make(hole[0], depth - 1) + hole[2:] for hole in holes)


class NotComparableError(Exception):
    """The two languages differ here on purpose."""


def narrowed(value: Any) -> Any:
    if isinstance(value, complex) or (isinstance(value, int) and not -(2**63) <= value < 2**63):
        raise OverflowError
    if isinstance(value, float) and math.isnan(value):
        raise NotComparableError  # In a list, Python's NaN equals itself.
    return value


def binary(name: str, left: Any, right: Any) -> Any:
    integers = [side for side in (left, right) if isinstance(side, int)]
    grows = len(integers) == 2 and {"Pow": abs(left) > 1, "LShift": left != 0}.get(name)
    if grows and right > 64:
        raise OverflowError  # Without waiting for the billions of digits.
    if name == "Mod" and isinstance(left, str):
        raise TypeError  # There is no string formatting.
    repeats = name == "Mult" and {type(left), type(right)} & {str, list, tuple}
    if repeats and any(abs(count) > 10_000 for count in integers):
        raise NotComparableError  # It may be past the limits.
    return narrowed(OPERATORS[name](left, right))


class SixtyFourBits(ast.NodeTransformer):
    """Makes every result that does not fit 64 bits an error."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = ast.Constant(type(node.op).__name__)
        return ast.Call(ast.Name("binary", ast.Load()), [name, node.left, node.right], [])

    def visit_Call(self, node: ast.expr) -> ast.AST:
        self.generic_visit(node)
        return ast.Call(ast.Name("narrowed", ast.Load()), [node], [])

    visit_UnaryOp = visit_Call  # noqa: N815 (the name that ast looks for)


def spell(value: Any) -> str:
    if isinstance(value, float):
        return f"float:{struct.unpack('<Q', struct.pack('<d', value))[0]:x}"
    if isinstance(value, list | tuple | range):
        return f"{type(value).__name__}({''.join(spell(item) + ',' for item in value)})"
    return f"{type(value).__name__}:{int(value) if isinstance(value, bool) else value}"


def outcome(text: str) -> str:
    functions: dict[str, Callable[..., Any]] = {
        "binary": binary,
        "narrowed": narrowed,
        "ceil_div": lambda a, b: -(-a // b),
        "floor": math.floor,
        "log2": math.log2,
    }
    tree = ast.fix_missing_locations(SixtyFourBits().visit(ast.parse(text, mode="eval")))
    try:
        return spell(eval(compile(tree, "", "eval"), {**NAMES, **functions, "math": math}))
    except ZeroDivisionError:
        return "division by zero"
    except (ArithmeticError, IndexError, NameError, TypeError, ValueError):
        return "error"


def main() -> None:
    generator = Generator(int(sys.argv[1]))
    for index in range(int(sys.argv[2])):
        text = generator.make("A", 1 + index % 3)
        try:
            sys.stdout.buffer.write(f"{text}\t{outcome(text)}\n".encode())
        except NotComparableError:
            continue


if __name__ == "__main__":
    main()
