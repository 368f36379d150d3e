# More VIL from the shipped weights, in new homes. Copy it, and set your camera's viewpoint.
name: fine-tune
start_from: shipped
furniture: builtin
seed: 1
stages:
  - {kind: vil, viewpoint: varied, p1: 0.5, homes: 60, expert_share: [0.25, 0.25],
     steps: 300, batch: 48, learning_rate: 0.0002}
