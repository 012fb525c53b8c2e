# @package _global_
# One job a core, on this machine. Needs alframe[joblib].
defaults:
  - override /hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  launcher:
    batch_size: 1
