defaults:
  - stratified
  - _self_

allocation: proportional
