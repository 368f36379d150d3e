# The paper's VIL post-training on RxR-CE. See docs/published.md for the command.
name: vil-rxr
size: full
furniture: builtin  # Generated homes stand in when no --dataset is given.
stages:
  - kind: vil
    features: live
    batch: 32
    steps: 20000
    learning_rate: 1.5e-5
    optimizer: adamw
    warm_up: 0
    cooldown: 0
    max_gradient_norm: null
    expert: subgoal
    expert_share: [0.75, 0.75]
    expert_decay_every: 4000
    max_decisions: 25
    resample_waypoints: true
    feature_dropout: 0.4
    stray_words: 0
