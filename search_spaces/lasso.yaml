name: lasso
method: lasso
search:
  penalty: {low: 0.01, high: 0.9, log: true}
start: {penalty: 0.3}
