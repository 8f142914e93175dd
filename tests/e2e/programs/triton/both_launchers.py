"""Launches kernels that the double cannot run, first through Tunefleet and then as Triton does.

The double logs this process's launches, and the agent's, in the files that each was given.
"""

import numpy as np
import triton
import triton.language as tl
from on_card import Tensor, scratch_memory
from triton.tools.tensor_descriptor import TensorDescriptor

import tunefleet

N = 256


@triton.jit
def product(c, a, b, n, strides, unused, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, n, 32):
        ks = start + tl.arange(0, 32)
        left = tl.load(a + rows[:, None] * strides[0] + ks[None, :] * strides[1])
        total = tl.dot(left, tl.load(b + ks[:, None] * n + columns[None, :]), total)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


@triton.jit(do_not_specialize=["n"])
def attention(out, q, k, v, scale, n, is_sharp, TILE: tl.constexpr):
    at = tl.arange(0, TILE)[:, None] * 32 + tl.arange(0, 32)[None, :]
    queries = tl.load(q + tl.program_id(0) * TILE * 32 + at)
    total, weight = tl.zeros((TILE, 32), tl.float32), tl.zeros((TILE,), tl.float32)
    for start in range(0, n, TILE):
        scores = tl.exp(tl.dot(queries, tl.load(k + start * 32 + at).T) * (scale + is_sharp))
        weight += tl.sum(scores, 1)
        total = tl.dot(scores.to(tl.float16), tl.load(v + start * 32 + at), total)
    tl.store(out + tl.program_id(0) * TILE * 32 + at, (total / weight[:, None]).to(tl.float16))


@triton.jit
def copy(target, source, n, TILE: tl.constexpr):
    corner = [tl.program_id(0) * TILE, tl.program_id(1) * TILE]
    made_here = tl.make_tensor_descriptor(target, [n, n], [n, 1], [TILE, TILE])
    made_here.store(corner, source.load(corner))


def set_block(arguments):
    arguments["source"].block_shape = [arguments["TILE"]] * 2


def both(kernel, configs, *arguments):
    def grid(meta):
        return N // meta["TILE"], N // meta["TILE"]

    tunefleet.triton.autotune(configs, key=[], do_bench=never)(kernel)[grid](*arguments)
    for config in configs:
        triton.autotune([config], key=[])(kernel)[grid](*arguments)


def never(*_, **__):
    raise SystemExit("Tunefleet has left the tuning to Triton")


triton.set_allocator(scratch_memory)
a, b, c, d = (Tensor(np.ones((N, N), np.float16)) for _ in range(4))
plain = triton.Config({"TILE": 32}, num_stages=1)
both(product, [plain, triton.Config({"TILE": 128}, num_ctas=2)], c, a, b, N, (N, 1), None)
both(attention, [plain, triton.Config({"TILE": 64})], d, a, b, c, 0.125, N, True)
tiles = [triton.Config({"TILE": tile}, pre_hook=set_block) for tile in (16, 64)]
both(copy, tiles, b, TensorDescriptor.from_tensor(a.view(np.s_[:128]), [16, 16]), N)
