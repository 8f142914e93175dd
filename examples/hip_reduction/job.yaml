# Row sums in HIP. A wavefront has 64 threads on Instinct cards, and 32 on Radeon cards.
name: hip_reduction
kernel: {file: row_sums.hip, entry: "row_sums<float>"}
parameters:
  block: [64, 32, 128, 256, 512, 1024]
  unroll: [1, 2, 4, 8]
constraints: [block % device.warp_size == 0]
workloads: {rows: [4096], columns: [8192]}
launch: {block: [block], grid: [rows]}
arguments:
  - {name: sums, type: float32, size: rows, access: write}
  - {name: matrix, type: float32, size: rows * columns}
  - {name: columns, type: int32, value: columns}
metrics:
  gb_per_s: 4 * rows * columns / time_ms / 1e6
