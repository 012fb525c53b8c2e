_target_: alframe.strategies.BalancedHerding
