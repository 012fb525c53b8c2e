_target_: alframe.estimators.ConfidenceSequence
control: true
