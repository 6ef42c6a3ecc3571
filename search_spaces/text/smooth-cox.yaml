name: smooth-cox
method: smooth-cox
fixed: {features.components: 16, features.scores: true}
search:
  spread: {low: 0.1, high: 0.4, log: true}
  firmness: {low: 0.3, high: 3.0, log: true}
  bend: {low: 0.05, high: 1.0, log: true}
  gaps: {low: 0.05, high: 1.0, log: true}
