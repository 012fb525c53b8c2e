defaults:
  - uncertainty
  - _self_

measure: entropy
