name: view-lasso
method: view-lasso
search:
  penalty: {low: 0.02, high: 0.7, log: true}
  by_view: {low: 0.0, high: 0.8}
start: {penalty: 0.2, by_view: 0.3}
