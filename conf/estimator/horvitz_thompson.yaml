_target_: alframe.estimators.HorvitzThompson
