_target_: alframe.estimators.KernelQuadrature
kernel: rbf
bandwidth: null
degree: 3
whiten: false
ridge: null  # inferred from the labelled losses
