_target_: alframe.strategies.Bald
batch_size: null  # a tenth of the labels so far
initial: 10
samples: 20
