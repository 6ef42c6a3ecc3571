name: elastic-net
method: elastic-net
search:
  penalty: {low: 0.02, high: 3.0, log: true}
  l1_ratio: {low: 0.05, high: 1.0, log: true}
start: {penalty: 0.3, l1_ratio: 0.3}
