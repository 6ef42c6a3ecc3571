name: fine-tune
method: fine-tune
search:  # each is a multiple of what usually suits the encoder
  length: {low: 0.05, high: 4.0, log: true}
  rate: {low: 0.25, high: 2.0, log: true}
  depth: {choices: [1.0, 0.5]}
portfolio:  # each costs about as much as the first
  - {length: 1.25, rate: 2.0, depth: 0.5}
  - {length: 1.1, rate: 0.75}
