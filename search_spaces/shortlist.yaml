name: shortlist
method: shortlist
search:
  alpha: {low: 0.05, high: 3.0, log: true}
  max_iter: {low: 2, high: 4}
  most_features: {low: 50, high: 800, log: true}
  scaling: {choices: [auto, tf-idf]}
