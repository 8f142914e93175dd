# A tensor map, and clusters whose size is tuned. Check it with --arch sm_90.
kernel: {file: column_sums.cu, entry: column_sums}
parameters:
  ROWS: [32, 128]
  blocks: {values: [1, 4, 16], as: none}
constraints: [blocks <= device.max_cluster_blocks, n % 4 == 0]
workloads: {m: [4096], n: [2048]}
launch: {block: [32], grid: [blocks, "ceil_div(n, 32)"], cluster: [blocks]}
arguments:
  - {name: sums, type: float32, size: n, access: write}
  - {name: x, type: float32, memory: tensor_map, shape: [n, m], box: [32, ROWS]}
  - {name: m, type: int32, value: m}
  - {name: n, type: int32, value: n}
