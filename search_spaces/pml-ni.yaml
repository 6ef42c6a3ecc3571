name: pml-ni
method: pml-ni
search:
  alpha: {low: 0.2, high: 20.0, log: true}
  rank_penalty: {low: 0.002, high: 0.15, log: true}
  noise_threshold: {low: 0.3, high: 1.0}
