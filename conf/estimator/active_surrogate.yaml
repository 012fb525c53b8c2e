_target_: alframe.estimators.ActiveSurrogate
