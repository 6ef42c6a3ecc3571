name: fine-tune
method: fine-tune
search:
  length: {low: 0.05, high: 2.0, log: true}
  learning_rate: {low: 5.0e-5, high: 4.0e-4, log: true}
  frozen: {choices: [0.5, 0.0]}
