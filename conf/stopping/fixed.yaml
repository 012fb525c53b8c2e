# Every run spends its whole budget, unless one of these is set.
precision: null
threshold: null
