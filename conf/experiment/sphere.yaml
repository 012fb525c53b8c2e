# @package _global_
# Learning a logistic model on the unit sphere: Mussmann and Dasgupta (2022), section 5.
defaults:
  - override /strategy: boundary_sgd

budget: 1000
problem:
  _target_: alframe.experiments.problems.sphere.LogisticSphere
  dim: 10
  norm: 20
  size: 10000  # of the pool, for a strategy that needs one
  seed: ${seed}
  device: ${device}
