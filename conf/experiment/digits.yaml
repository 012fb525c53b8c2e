# @package _global_
# An SVM's error on scikit-learn's bundled digits.
defaults:
  - override /strategy: default

metric: error
problem:
  _target_: alframe.experiments.problems.svm.Digits
  train_size: 500
  size: 1000
  metric: ${metric}
  device: ${device}
