command:
  files: [include, "*.cu"]
  build: [[make, "T={t}"]]
  run: [a]
  result: {format: json, file: out}
parameters:
  t: &values [true, 0.5, a b]
  u: *values
search: {strategy: genetic_algorithm, options: {popsize: 4}, max_trials: 5}
targets: ["*"]
