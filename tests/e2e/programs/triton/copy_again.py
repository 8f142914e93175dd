"""Copies a tensor to one that has those values already. Prints if the config does any work."""

import numpy as np
import triton
import triton.language as tl
from on_card import Tensor

import tunefleet

configs = [triton.Config({"WORKS": works}, num_warps=1) for works in (True, False)]


@tunefleet.triton.autotune(configs, key=[])
@triton.jit
def copy(y, x, WORKS: tl.constexpr):
    if WORKS:
        tl.store(y + tl.arange(0, 32), tl.load(x + tl.arange(0, 32)))


values = np.arange(32, dtype=np.float32)
copy[(1,)](Tensor(values), Tensor(values))
print(copy.best_config.kwargs["WORKS"])
