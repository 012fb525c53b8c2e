_target_: alframe.oracles.StoredLabels
