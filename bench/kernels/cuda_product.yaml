# As in cuda_gemm.yaml, the matrices are tiny for the double's sake.
kernel: {file: product.cu, entry: product}
parameters:
  block: [1, 2, 4]
  tile_x: [1, 2, 4, 8]
  tile_y: [1, 2, 4, 8]
  loop_unroll_factor_k: [1, 2, 3, 4, 6, 8]
constraints:
  - n % (block * tile_x) == 0 and n % (block * tile_y) == 0
workloads: {n: [8]}
launch: {block: [block, block], threads: [n // tile_x, n // tile_y]}
arguments:
  - {name: c, type: float32, size: n * n, access: write}
  - {name: a, type: float32, size: n * n}
  - {name: b, type: float32, size: n * n}
  - {name: n, type: int32, value: n}
search: {strategy: brute_force}
