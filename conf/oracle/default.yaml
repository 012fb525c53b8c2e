# The problem's own.
_target_: null
