# @package _global_
# Strategies side by side over many pools and budgets.
defaults:
  - override /strategy: default

checkpoints: 2
metric: null  # error for classes, mae for quantities
reference: random  # the strategy that each other one is set against
problem:
  _target_: alframe.experiments.problems.suite.Suite
  paths: null  # a folder of files as for experiment=pool, or a list; null is the default suite
  datasets: null  # of the default suite: some of [digits,cancer,synthetic,mnist,fashion_mnist]
  metric: ${metric}
  device: ${device}
  data_dir: ${data_dir}
  cache_dir: ${cache_dir}
