# The matrices are tiny because the double of the driver interprets each launch, on the cores that
# also compile.
kernel: {file: ../../examples/cuda_gemm/gemm.cu, entry: gemm}
parameters:
  block: [1, 2, 4]
  tile: [1, 2, 4, 8]
  depth: [1, 2, 4, 8]
  loop_unroll_factor_k: [1, 2, 3, 4, 8]
constraints: [n % (block * tile) == 0]
workloads: {n: [8]}
launch:
  block: [block, block]
  grid: [n // (block * tile), n // (block * tile)]
  shared_bytes: 8 * block * tile * depth
arguments:
  - {name: c, type: float32, size: n * n, access: write}
  - {name: a, type: float16, size: n * n}
  - {name: b, type: float16, size: n * n}
  - {name: n, type: int32, value: n}
search: {strategy: brute_force}
