# A kernel that takes one struct by value. Its buffers are filled, guarded and verified as usual.
kernel: {file: requantize.cu, entry: requantize}
parameters:
  block: {values: [64, 128, 256, 512], as: none}
  pairs: [1, 2, 4]
workloads: {n: [16777216]}
launch: {block: [block], threads: ["ceil_div(n, 2 * pairs)"]}
arguments:
  - name: params
    fields:
      - {name: out, type: float8_e4m3, size: n, access: write}
      - {name: weights, type: float4_e2m1, size: n}
      - {name: bias, value: null}
      - {name: n, type: int32, value: n}
      - {name: scales, type: float4, value: [0.5, 1, 3, 7]}
