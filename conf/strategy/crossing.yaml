_target_: alframe.strategies.Crossing
