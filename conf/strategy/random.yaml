_target_: alframe.strategies.Random
