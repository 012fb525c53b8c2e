_target_: alframe.strategies.ActiveTesting
batch_size: null  # 10
floor: 0.2
