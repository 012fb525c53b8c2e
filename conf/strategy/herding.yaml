_target_: alframe.strategies.Herding
kernel: rbf  # or laplacian, linear, polynomial
bandwidth: null  # the median distance
degree: 3
whiten: false
exact: false
