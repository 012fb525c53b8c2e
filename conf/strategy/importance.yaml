_target_: alframe.strategies.Importance
power: 1.0  # 0.5 suits estimator=sequence
