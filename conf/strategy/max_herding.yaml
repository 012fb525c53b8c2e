_target_: alframe.strategies.MaxHerding
