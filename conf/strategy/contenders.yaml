_target_: alframe.strategies.Contenders
