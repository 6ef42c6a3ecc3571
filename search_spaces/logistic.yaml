name: logistic
method: logistic
rounds: max_iter
search:
  alpha: {low: 0.08, high: 5.0, log: true}
  false_share: {low: 0.0, high: 0.6}
  focus: {low: 0.0, high: 1.0}
  scaling: {choices: [auto, tf-idf]}
portfolio:
  - {alpha: 2.8, false_share: 0.32, focus: 0.3}
  - {alpha: 0.6, false_share: 0.53, focus: 0.93}
