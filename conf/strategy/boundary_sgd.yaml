_target_: alframe.strategies.BoundarySGD
convexity: 12.0
cone: 0.7853981633974483  # pi / 4, or theory
