_target_: alframe.estimators.SampleMean
