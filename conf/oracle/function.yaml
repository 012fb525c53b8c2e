_target_: alframe.oracles.FunctionOracle
function:
  _target_: hydra.utils.get_method
  path: ???  # such as my_file.my_function
