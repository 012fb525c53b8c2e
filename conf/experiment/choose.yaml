# @package _global_
# Choosing the best of several models, by its regret.
defaults:
  - override /strategy: contenders

replicates: 20
batch_size: 10
checkpoints: [10, 20, 50]
metric: null  # error for classes
problem:
  _target_: alframe.experiments.problems.choosing.Choosing
  paths: null  # a file for each model, or one npz of labels and of predictions, rows by models
  metric: ${metric}
  requirement: null
