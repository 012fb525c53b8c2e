_target_: alframe.strategies.BoundaryRefit
batch_size: null  # a tenth of the labels so far
initial: null  # batch_size, and at least the dimension
