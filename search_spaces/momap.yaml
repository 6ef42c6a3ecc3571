name: momap
method: momap
search:
  ridge: {low: 0.02, high: 5.0, log: true}
  directions: {low: 1, high: 30, log: true}
  rank: {low: 16, high: 128, log: true}
  pad: {choices: [false, true, zeros]}
