# The paper's VIL post-training on R2R-CE. See docs/published.md for the command.
name: vil-r2r
size: full
furniture: builtin  # Generated homes stand in when no --dataset is given.
stages:
  - kind: vil
    features: live
    batch: 16
    steps: 15000
    learning_rate: 1.0e-5
    optimizer: adamw
    warm_up: 0
    cooldown: 0
    max_gradient_norm: null
    expert: goal
    expert_share: [0.75, 0.75]
    expert_decay_every: 3000
    max_decisions: 15
    resample_waypoints: true
    feature_dropout: 0.4
    stray_words: 0
