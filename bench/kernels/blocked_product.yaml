kernel: {file: blocked_product.c, entry: multiply}
parameters:
  tile_i: [2, 8, 32, 128]
  tile_j: [8, 32, 128, 256]
  tile_k: [2, 8, 32, 256]
workloads: {n: [256]}
arguments:
  - {name: c, type: float32, size: n * n, access: write}
  - {name: a, type: float32, size: n * n}
  - {name: b, type: float32, size: n * n}
  - {name: n, type: int32, value: n}
measure: {timer: returned}
search: {strategy: brute_force}
