# @package _global_
# A held-out model's score on a benchmark, given the other models' results.
defaults:
  - override /strategy: default

budget: 50
problem:
  _target_: alframe.experiments.problems.proxies.NewModel
  path: ???  # a folder of lm-evaluation-harness logs, or an npz with `correct`, items by models
  split: similar  # or frontier: the new model is better than all the others
  score: null  # such as acc_norm, where the logs have several
