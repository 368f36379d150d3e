# The shipped weights, post-trained on your own routes. See docs/building.md.
name: building
start_from: shipped
dataset: train.yaml
stages:
  - {kind: vil, features: live, viewpoint: varied, p1: 0.5, expert_share: [0.5, 0.25],
     travel_weight: 0.5, stop_margin_m: 0.35, steps: 60, batch: 4, learning_rate: 0.0001}
