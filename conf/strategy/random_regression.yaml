# @package _global_
# Random rows, corrected by the proxies as in PPI++, under one name so that it can join a sweep of strategies.
defaults:
  - override /estimator: regression

strategy:
  _target_: alframe.strategies.Random
