name: hdama
method: hdama
search:
  ridge: {low: 0.02, high: 5.0, log: true}
  n_components: {low: 2, high: 60, log: true}
  topology: {low: 0.1, high: 30.0, log: true}
  shrinkage: {low: 0.003, high: 1.0, log: true}
  pad: {choices: [false, true, zeros]}
