# The shipped planner, retrained to read detected objects alone. See docs/planners.md.
name: expert-objects
start_from: shipped
inputs: [objects]
furniture: mixed
seed: 1
stages:
  - {kind: navigator, homes: 20, viewpoint: varied+wide+low, phrasing: broad,
     expert_share: [0.8, 0.3], travel_weight: 0.5, stop_margin_m: 0.35,
     steps: 250, batch: 48, micro_batches: 2, learning_rate: 0.001, weight_decay: 0.05, cooldown: 0.7}
