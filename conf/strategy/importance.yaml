_target_: alframe.strategies.Importance
power: null  # as in `evaluate`, where it depends on the estimator
