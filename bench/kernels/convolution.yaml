kernel: {file: convolution.cl, entry: convolve}
parameters:
  block_x: [1, 2, 4, 8, 16]
  block_y: [1, 4, 16]
  tile_x: [1, 2, 3, 4]
  tile_y: [1, 2, 3, 4]
  lanes: [1, 2, 4, 8, 16]
  unroll_by: [1, 3]
constraints: [n % (block_x * tile_x * lanes) == 0]
workloads: {n: [768]}
launch: {block: [block_x, block_y], threads: [n // (tile_x * lanes), n // tile_y]}
arguments:
  - {name: out, type: float32, size: n * n, access: write}
  - {name: image, type: float32, size: (n + 8) ** 2}
  - {name: weights, type: float32, size: 81}
  - {name: n, type: int32, value: n}
