# Our graph planner, blind, from scratch. Needs --dataset; see docs/r2r.md.
name: r2r-graph
start_from: shipped
planner: etpnav
route_features: true
inputs: []
sim: graph
stages:
  - {kind: navigator, expert_share: [1, 0.3], mirror_share: 0.5, text_dropout: 0.2, max_decisions: 10,
     steps: 900, batch: 48, learning_rate: 0.0015, weight_decay: 0.1, cooldown: 0.7}
