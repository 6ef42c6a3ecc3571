name: label-stacking
method: label-stacking
search:
  alpha: {low: 0.2, high: 10.0, log: true}
  second_alpha: {low: 3.0, high: 100.0, log: true}
  trees: {low: 0.0, high: 0.8}
