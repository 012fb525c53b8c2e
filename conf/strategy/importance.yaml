_target_: alframe.strategies.Importance
power: 1.0  # 0.4 suits estimator=sequence
