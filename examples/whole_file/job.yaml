# A kernel inside a program, compiled as it stands. Only the kernel runs; main() does not.
name: clamp
kernel:
  file: clamp.cu
  entry: "clamp<items>"
  compiler: nvcc
  options: [-std=c++20, --expt-relaxed-constexpr]
parameters:
  items: [1, 2, 4, 8]
  block: {values: [128, 256], as: none}
workloads: {n: [16777216]}
launch: {block: [block], threads: ["ceil_div(n, items)"]}
arguments:
  - {name: y, type: float32, size: n, access: write}
  - {name: x, type: float32, size: n}
  - {name: n, type: int32, value: n}
