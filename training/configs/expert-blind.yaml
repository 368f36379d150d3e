# The shipped planner, retrained to read nothing but its waypoints. See docs/planners.md.
name: expert-blind
start_from: shipped
inputs: []
furniture: mixed
seed: 1
stages:
  - {kind: navigator, homes: 20, viewpoint: varied+wide+low, phrasing: broad,
     expert_share: [0.8, 0.3], travel_weight: 0.5, stop_margin_m: 0.35,
     steps: 250, batch: 48, micro_batches: 2, learning_rate: 0.001, weight_decay: 0.05, cooldown: 0.7}
