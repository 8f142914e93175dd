# The quickest config of the kernel that frugal.yaml tunes for energy. Both winners are kept.
kernel: {file: polynomial.cu, entry: polynomial}
parameters:
  block: {values: [128, 512], as: none}
  loop_unroll_factor: [1, 16]
workloads: {n: [1048576]}
launch: {block: [block], threads: [n]}
arguments:
  - {name: y, type: float32, size: n, access: write}
  - {name: x, type: float32, size: n}
  - {name: n, type: int32, value: n}
objective: {minimize: time_ms}
