# Stop once the interval lies wholly above or below this, or at the budget.
precision: null
threshold: ???
