_target_: alframe.strategies.ProxyHerding
