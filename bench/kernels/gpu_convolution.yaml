kernel: {file: gpu_convolution.cu, entry: convolve}
parameters:
  block_x: [16, 32, 64, 128]
  block_y: [2, 4, 8]
  rows: [1, 2, 4, 8]
constraints:
  - block_x * block_y <= 256
  - n % block_x == 0 and n % (block_y * rows) == 0
workloads: {n: [4096]}
launch: {block: [block_x, block_y], threads: [n, n // rows]}
arguments:
  - {name: out, type: float32, size: n * n, access: write}
  - {name: image, type: float32, size: (n + 8) * (n + 8)}
  - {name: weights, type: float32, size: 81}
  - {name: n, type: int32, value: n}
measure: {cache: warm}   # As Kernel Tuner times it.
search: {strategy: brute_force}
