kernel: {file: batch_gemm.cl, entry: gemm}
parameters:
  block_x: [1, 2, 4]
  block_y: [1, 2, 8]
  rows: [1, 2, 3, 4, 6, 8]
  vectors: [1, 2, 4]
  lanes: [4, 8, 16]
  depth: [1, 2, 4]
constraints: [rows * vectors <= 16]
workloads: {m: [1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128], n: [512], k: [512]}
launch:
  block: [block_x, block_y]
  threads: [n // (vectors * lanes), (m + rows * block_y - 1) // (rows * block_y) * block_y]
arguments:
  - {name: c, type: float32, size: m * n, access: write}
  - {name: a, type: float32, size: m * k}
  - {name: b, type: float32, size: k * n}
  - {name: m, type: int32, value: m}
  - {name: n, type: int32, value: n}
  - {name: k, type: int32, value: k}
