name: stacked-cox
method: stacked-cox
fixed: {features.components: 16, features.scores: true}
search:
  spread: {low: 0.1, high: 0.4, log: true}
  bend: {low: 0.05, high: 1.0, log: true}
  evenness: {low: 1.0, high: 100.0, log: true}
