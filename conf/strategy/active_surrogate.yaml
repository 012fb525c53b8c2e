# @package _global_
# Active testing's draw with the active surrogate estimator, under one name so that it can join a sweep of strategies.
defaults:
  - override /estimator: active_surrogate

strategy:
  _target_: alframe.strategies.ActiveTesting
