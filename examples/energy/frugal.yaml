# The config, power limit and clock that use least energy. It needs an agent with --allow
# device_settings, and values that the card takes: see `nvidia-smi -q -d POWER,SUPPORTED_CLOCKS`.
kernel: {file: polynomial.cu, entry: polynomial}
parameters:
  block: {values: [128, 512], as: none}
  loop_unroll_factor: [1, 16]
  power_limit_w: {values: [250, 150], as: device_setting}
  sm_clock_mhz: {values: [1305, 1005], as: device_setting}
workloads: {n: [1048576]}
launch: {block: [block], threads: [n]}
arguments:
  - {name: y, type: float32, size: n, access: write}
  - {name: x, type: float32, size: n}
  - {name: n, type: int32, value: n}
metrics:
  gflops_per_w: 2048 * n / energy_j / 1e9
objective: {minimize: energy_j}
profile: frugal
