# @package _global_
# An SVM's error on MNIST: Xu, Yu and Sra (2019), section 3.2.
defaults:
  - override /strategy: default

metric: error
problem:
  _target_: alframe.experiments.problems.svm.Mnist
  dataset: mnist  # or fashion_mnist
  train_size: 10000
  size: 3000
  metric: ${metric}
  device: ${device}
  data_dir: ${data_dir}
  cache_dir: ${cache_dir}
