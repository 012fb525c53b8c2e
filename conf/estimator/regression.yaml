_target_: alframe.estimators.Regression
