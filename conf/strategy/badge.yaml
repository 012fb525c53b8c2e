_target_: alframe.strategies.Badge
batch_size: null  # a tenth of the labels so far
initial: 10
