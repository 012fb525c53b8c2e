_target_: alframe.strategies.ModelPicker
epsilon: 0.46
