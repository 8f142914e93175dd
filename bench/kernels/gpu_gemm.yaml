# Every config runs on every card: none has over 256 threads, or 48 KiB of shared memory.
kernel: {file: gpu_gemm.cu, entry: gemm}
parameters:
  block_x: [8, 16, 32]
  block_y: [8, 16]
  rows: [2, 4, 8]
  columns: [2, 4, 8]
constraints:
  - block_x * block_y <= 256
  - n % (block_x * columns) == 0 and n % (block_y * rows) == 0
workloads: {n: [2048]}
launch: {block: [block_x, block_y], threads: [n // columns, n // rows]}
arguments:
  - {name: c, type: float32, size: n * n, access: write}
  - {name: a, type: float32, size: n * n}
  - {name: b, type: float32, size: n * n}
  - {name: n, type: int32, value: n}
measure: {cache: warm}   # As Kernel Tuner times it.
search: {strategy: brute_force}
