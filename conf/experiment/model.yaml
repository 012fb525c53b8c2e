# @package _global_
# Evaluating a trained torch model on any Dataset.
defaults:
  - override /strategy: default

metric: error
model:
  _target_: alframe.experiments.bundled.trained_cnn
test:
  _target_: alframe.experiments.bundled.digits_test
problem:
  _target_: alframe.experiments.problems.model.TrainedModel
  weights: null  # a file with a state_dict or a Lightning checkpoint
  forward: null  # a function of the model and a batch, as mine.forward
  layer: null  # whose output becomes the features
  outputs: null  # logits, probs or predictions, where the model gives one number a row
  classes: null  # the names of the model's outputs, where labels are names
  multilabel: false
  kind: null  # boxes, masks, text, tags or ranking, with a metric of theirs
  metric: ${metric}
  seed: ${seed}
  device: ${device}
