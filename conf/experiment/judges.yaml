# @package _global_
# The mean human rating, given automatic judges, on a file in which every row is rated.
defaults:
  - override /strategy: default

problem:
  _target_: alframe.experiments.problems.proxies.Judges
  path: ???
  label: human
  proxies: [judges]  # columns; one name may stand for a vector of them
  bounds: null  # of the ratings, as [1,5]
