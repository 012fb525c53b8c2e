# @package _global_
# Random rows with the difference estimator, under one name so that it can join a sweep of strategies.
defaults:
  - override /estimator: difference

strategy:
  _target_: alframe.strategies.Random
