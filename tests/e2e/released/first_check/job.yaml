kernel: {file: pick.c, entry: pick}
parameters: {x: [0, 1, 2, 3]}
baseline: {x: 0}
arguments:
  - {name: out, type: int32, size: 1, access: write}
measure: {timer: returned}
