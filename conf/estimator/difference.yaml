_target_: alframe.estimators.Difference
