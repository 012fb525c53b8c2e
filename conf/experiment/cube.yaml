# @package _global_
# Smooth losses on uniform points: Xu, Yu and Sra (2019), sections 3.1, 3.3 and 3.4.
defaults:
  - override /strategy: herding

problem:
  _target_: alframe.experiments.problems.cube.Cube
  case: full  # or regression, half_zero, compressed, shifted, rescaled
  dim: 10
  size: 10000
  alpha: 0.5  # the factor of case compressed
  device: ${device}
