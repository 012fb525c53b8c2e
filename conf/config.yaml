defaults:
  - _self_
  - estimator: default
  - strategy: random
  - oracle: default
  - stopping: fixed
  - experiment: digits
  - launcher: null
  - override hydra/job_logging: stdout

budget: 100
replicates: 100
seed: 0
level: 0.95
# Points on the curve: the budget, and the round numbers (2, 5, 10, 20, ...) just below it. Or a list.
checkpoints: 4
# The most labels to ask for at once, and so between a learner's fits; null leaves that to the strategy.
batch_size: null
# Where kernels and torch modules run.
device: cpu
data_dir: data
cache_dir: ${data_dir}/cache
# The column of summary.csv that a job returns to a sweeper; null is error, or spent under a stopping rule.
objective: null
# Whether to skip the jobs that the folder holds finished, with these settings.
resume: false

hydra:
  job:
    name: alframe
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  sweep:
    dir: ${hydra.run.dir}
