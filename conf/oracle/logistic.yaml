_target_: alframe.oracles.LogisticOracle
