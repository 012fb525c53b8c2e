_target_: alframe.strategies.Uncertainty
measure: margin  # or entropy, least_confidence
batch_size: null  # a tenth of the labels so far
initial: 10
