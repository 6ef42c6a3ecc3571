name: fine-tune
method: fine-tune
search:
  length: {low: 0.05, high: 4.0, log: true}
  learning_rate: {low: 5.0e-5, high: 4.0e-4, log: true}
  frozen: {choices: [0.0, 0.5]}
portfolio:  # each costs about as much as the first
  - {length: 1.25, learning_rate: 4.0e-4, frozen: 0.5}
  - {length: 1.1, learning_rate: 1.5e-4}
