# @package _global_
# Training any model on the labels that a strategy picks from any Dataset.
defaults:
  - override /strategy: uncertainty_herding

budget: 100
replicates: 3
model:
  _target_: alframe.experiments.bundled.SmallCNN
train:
  _target_: alframe.experiments.bundled.digits_train
test:
  _target_: alframe.experiments.bundled.digits_test
learner:
  _target_: alframe.learners.TorchLearner
  epochs: 50
  batch_size: 16
  warm_start: false
  layer: null  # whose output is the embedding; null is the input of the last nn.Linear
optimizer:
  _target_: torch.optim.Adam
  lr: 0.003
problem:
  _target_: alframe.experiments.problems.learning.Training
  size: null  # random rows of train that make the pool; null is all
  forward: null  # a function of the model and a batch, as mine.forward
  seed: ${seed}
  device: ${device}
