_target_: alframe.strategies.UncertaintyHerding
batch_size: null  # a tenth of the labels so far
initial: 10
