_target_: alframe.estimators.Lure
