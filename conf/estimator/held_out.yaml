_target_: alframe.estimators.HeldOut
