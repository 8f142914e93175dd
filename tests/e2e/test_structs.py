"""Structs reach host code as its own types require, or are refused with the cause."""

import json
import shutil

import numpy as np
import pytest

import tunefleet


def number(type_name, value):
    return {"type": type_name, "value": value}


def f32(value):
    return number("float32", value)


def i32(value):
    return number("int32", value)


def pad(size):
    return number("uint8", [0] * size)


def named(arguments):
    return [{"name": f"a{index}"} | each for index, each in enumerate(arguments)]


def struct(*fields):
    return {"fields": named(fields)}


def write_job(folder, source, arguments, kernel=None, **keys):
    kernel = {"source": source, "entry": "k", "language": "c++"} | (kernel or {})
    job = {"kernel": kernel, "arguments": named(arguments), "parameters": {"unused": [0]}}
    (folder / "job.json").write_text(json.dumps(job | keys))
    return folder / "job.json"


TWO = struct(f32(1), f32(2))
LONG = number("int64", 2)
DOUBLE = number("float64", 2)

# The members of a struct P, what the job passes for it, and an expression of it that is then 21.
SHAPES = [
    ("float a; double b;", struct(f32(1), pad(4), DOUBLE), "p.a + 10 * p.b"),
    ("float a; alignas(8) float b;", struct(f32(1), pad(4), f32(2), pad(4)), "p.a + 10 * p.b"),
    ("alignas(16) float a; float b;", struct(f32(1), f32(2), pad(8)), "p.a + 10 * p.b"),
    ("union { float a; int i; }; float b;", TWO, "p.a + 10 * p.b"),
    ("float a; int : 4, b : 8;", struct(f32(1), i32(2 << 4)), "p.a + 10 * p.b"),
    ("long a; double b;", struct(number("int64", 1), DOUBLE), "p.a + 10 * p.b"),
    ("struct {} e; double b;", struct(pad(8), DOUBLE), "1 + 10 * p.b"),
    (
        "char a; short b [[gnu::packed]];",
        struct(number("uint8", [1, 2, 0])),
        "p.a + 10 * p.b",
    ),
    (
        "alignas(16) long a; long b, c;",
        struct(number("int64", 1), LONG, LONG, pad(8)),
        "p.a + 10 * p.c",
    ),
    ("float a, b; ~P() {}", TWO, "p.a + 10 * p.b"),
    ("float a, b; ~P() = default; P(const P&) = default; P(float);", TWO, "p.a + 10 * p.b"),
    ("float a, b; P(const P&) = delete;", TWO, "p.a + 10 * p.b"),
    ("struct I { float a; I(const I&); } i[2];", TWO, "p.i[0].a + 10 * p.i[1].a"),
    ("float _Complex c; static int s;", number("complex64", [1, 2]), "1 + 10 * __imag__ p.c"),
    ("float b;", f32(2), "1 + 10 * p.b"),
    ("", struct(), "21"),
]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_structs_arrive_whatever_registers_are_left(host, folder, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    source, steps = "", []
    arguments = [{"type": "float32", "size": len(SHAPES), "access": "write"}, DOUBLE, i32(3)]
    for index, (members, argument, expression) in enumerate(SHAPES):
        # The three structs find all registers free, one for integers left, and none.
        source += f"""namespace n{index} {{
          struct P {{ {members} }};
          float of(const P& p) {{ return {expression}; }}
          void k(float* y, double d, P p, int i, int j, int l, P q,
                 int m, int n, int o, P r, int z) {{
            y[{index}] = d == 2 && i + j + l + m + n + o + z == 21 ? of(p) + of(q) + of(r) : -1;
          }} }}\n"""
        own, three = f"a{len(arguments)}", ["a2"] * 3
        names = ["a0", "a1", own, *three, own, *three, own, "a2"]
        steps.append({"entry": f"n{index}::k", "arguments": names})
        arguments.append(argument)
    np.save(folder / "y.npy", np.full(len(SHAPES), 63, np.float32))
    kernel = {"entry": "n0::k", "compiler": compiler}
    keys = {"steps": steps, "verify": {"expected": {"a0": "y.npy"}}, "measure": {"samples": 1}}
    status = host.submit(write_job(folder, source, arguments, kernel, **keys))
    assert [trial["status"] for trial in host.trials(status["id"])] == ["ok"]


@pytest.mark.parametrize(
    ("declaration", "argument", "cause"),
    [
        (
            "struct P { struct { int a; float b; } e[2]; };",
            struct(i32(1), f32(1), f32(1), i32(1)),
            "at byte 8",
        ),
        ("struct P { float a[2]; };", struct(f32(1), i32(1)), "at byte 4"),
        ("struct P { int a : 4, b : 28; };", struct(f32(1)), "takes a bit field (a)"),
        ("union P { int a; short b; };", struct(f32(1)), "takes an integer"),
        ("using P = double;", number("float2", [1, 2]), "is two 32-bit floats"),
        ("using P = float _Complex;", DOUBLE, "is a float of 64 bits"),
        ("struct P { alignas(32) char a; };", struct(pad(32)), "over 16 bytes by reference"),
        ("struct P { float v [[gnu::vector_size(16)]]; };", struct(f32([1] * 4)), "SIMD vector"),
        ("struct P { float a; int : 32; double b; };", struct(f32(1), DOUBLE), "unnamed bit-field"),
        (
            "#define GAP(bits) int : bits\nstruct P { float a; GAP(32); };",
            struct(f32(1), pad(4)),
            "unnamed bit-field",
        ),
        (
            "struct Q { float a; Q(const Q& q, int = 0) : a(q.a) {} }; struct P { Q q[1]; };",
            struct(f32(1)),
            "copy constructor with default arguments",
        ),
    ],
)
def test_check_refuses_what_would_not_arrive(tunectl, folder, declaration, argument, cause):
    job = write_job(folder, declaration + " void k(P) {}", [argument], verify=False)
    assert cause in tunectl.run("check", job, status=1).stdout


def test_a_struct_is_not_passed_to_an_unknown_type(tunectl, folder):
    source = "struct P { float a, b; }; void k(P) {}"
    job = write_job(folder, source, [TWO], {"options": ["-g0"]}, verify=False)
    assert "is read from its debug information" in tunectl.run("check", job, status=1).stdout


def test_python_expects_records_by_their_fields_names(host, use):
    use(host)
    source = """
    typedef struct { char tag; float weight; } Item;
    typedef struct { unsigned long mask; } Settings;
    void k(Item* items, Settings s) {
      for (int i = 0; i < 4 - v; ++i) items[i].tag = s.mask == ~0UL, items[i].weight = i;
    }"""
    items = np.zeros(4, np.dtype([("tag", "i1"), ("weight", "f4")], align=True))
    right = np.array([(i, 1) for i in range(4)], [("weight", "f8"), ("tag", "i1")])
    arguments = {"items": items, "s": np.array((2**64 - 1,), [("mask", "u8")])}
    rows = tunefleet.tune(
        source, "k", arguments, {"v": [0, 1]}, language="c", expected={"items": right}
    )
    assert {row["v"]: row["status"] for row in rows} == {0: "ok", 1: "wrong_result"}


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [
        ([("tag", "i1"), ("weight", "f4")], "align=True"),
        ([("count", ">i4"), ("weight", ">f4")], "byte order"),
        ("V1", "bits mean other numbers"),  # As are those of ml_dtypes that no kernel has.
    ],
)
def test_python_refuses_arrays_that_a_kernel_would_misread(dtype, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        tunefleet.tune("void k() {}", "k", {"x": np.zeros(4, dtype)}, {}, language="c")
