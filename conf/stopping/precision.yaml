# Stop once half the width of the interval is at most this, or at the budget.
precision: 0.02
threshold: null
