kernel: {file: k.cu, entry: "k<T, t>", include_dirs: [include], options: ["-O{t}"]}
parameters:
  t: [1, 2, 4]
  loop_unroll_factor: {values: "range(3)", as: constexpr}
  power_limit_w: {values: [100], as: device_setting}
specialize: {T: [float, half]}
workloads: {n: [2, 16]}
let: {cells: n * n}
constraints: [n % t == 0, t <= device.max_threads]
baseline: {t: 1, loop_unroll_factor: 0}
winner: shared
weights: importance
launch: {block: [min(t, 4)], threads: [n], shared_bytes: 0}
arguments:
  - {name: y, type: T, size: cells, access: write, compare: sum, rtol: 1e-4}
  - {name: x, file: x.npy, memory: texture, shape: [2]}
  - {name: c, type: int, size: len(x), symbol: c, fill: {random: [0, 9], sorted: true}}
  - {name: z, type: complex64, value: [1, 2]}
steps: [{}, {entry: last, arguments: [y]}]
verify: {reference: {file: k.c, entry: k}}
metrics: {rate: n * time_ms}
objective: {maximize: rate}
