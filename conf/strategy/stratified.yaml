_target_: alframe.strategies.Stratified
allocation: neyman
strata: 10
