# @package _global_
# Choosing a threshold, by the share of the best one's rows that it forgoes.
defaults:
  - override /strategy: crossing

budget: 200
replicates: 20
checkpoints: 3
problem:
  _target_: alframe.experiments.problems.choosing.Choosing
  paths: null  # a file of probabilities and true labels
  metric: null
  requirement: accuracy>=0.95
