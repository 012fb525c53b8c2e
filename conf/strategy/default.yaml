# The one that `evaluate` would choose for the pool, the estimator and the stopping rule.
_target_: null
