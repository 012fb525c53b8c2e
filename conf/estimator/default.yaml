# The one that fits the problem and the strategy.
_target_: null
