# @package _global_
# Training a classifier of MNIST on the labels that a strategy picks.
defaults:
  - override /strategy: uncertainty_herding

budget: 500
replicates: 10
checkpoints: 5
problem:
  _target_: alframe.experiments.problems.learning.MnistLearning
  dataset: mnist  # or fashion_mnist
  size: 10000
  components: 50  # principal components; null keeps the pixels
  classifier:
    _target_: sklearn.linear_model.LogisticRegression
  data_dir: ${data_dir}
  cache_dir: ${cache_dir}
  device: ${device}
