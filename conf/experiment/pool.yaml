# @package _global_
# Any file of predictions and true labels.
defaults:
  - override /strategy: default

metric: null  # error for classes, mae for quantities
problem:
  _target_: alframe.experiments.problems.predictions.PredictionsFile
  path: ???
  helper: null  # another model's file on the same rows
  multilabel: false
  counts: []  # the columns of true counts, for ratio or entity_f1
  known: 0  # random rows that are labelled beforehand, outside the budget
  sample: null  # take the file as a population, and draw pools of so many rows from it
  metric: ${metric}
  device: ${device}
