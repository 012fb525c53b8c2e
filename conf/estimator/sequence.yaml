_target_: alframe.estimators.ConfidenceSequence
control: null  # as in `evaluate`: on, except after random draws
