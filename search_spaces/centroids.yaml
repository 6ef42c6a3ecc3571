name: centroids
method: centroids
search:
  most_features: {low: 50, high: 500, log: true}
  scaling: {choices: [auto, tf-idf]}
