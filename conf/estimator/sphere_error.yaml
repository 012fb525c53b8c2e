_target_: alframe.estimators.SphereError
