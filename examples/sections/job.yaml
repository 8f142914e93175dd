# A program that prints named section times, and writes a file that is verified. One config has to
# serve every size, and the larger sizes count for more, by the weights that CCCL gives an axis in
# order of importance.
name: radix_sort
command:
  files: [radix_sort.c]
  build: [cc, -O2, "-DBITS={bits}", radix_sort.c, -o, radix_sort]
  run: [./radix_sort, "{n}"]
  outputs: [{file: sorted.bin, type: uint32}]
parameters:
  bits: [2, 8, 11, 16]
workloads: {n: [1000, 100000]}
winner: shared
weights: importance
metrics:
  share_of_counting: count_ms / time_ms
