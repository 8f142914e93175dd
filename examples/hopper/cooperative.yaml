# A cooperative launch: all blocks are on the GPU at once, so the grid can wait for itself.
kernel: {file: smooth.cu, entry: smooth}
parameters:
  block: {values: [128, 256], as: none}
  per_unit: {values: [1, 2, 4], as: none}
constraints: [block * per_unit <= device.max_threads_per_unit]
workloads: {n: [1048576]}
launch: {block: [block], grid: [per_unit * device.compute_units], cooperative: true}
arguments:
  - {name: a, type: float32, size: n, access: read_write}
  - {name: b, type: float32, size: n, access: scratch}
  - {name: n, type: int32, value: n}
