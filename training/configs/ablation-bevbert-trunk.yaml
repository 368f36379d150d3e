# The trunk learns BEVBert's local branch. See docs/ablation.md.
name: ablation-bevbert-trunk
start_from: ablation-trunk
local_map: {cells: 7, cell_m: 1.0}
stages:
  - {kind: navigator, homes: 40, expert_share: [0.3, 0.3],
     travel_weight: 0.5, stop_margin_m: 0.35, steps: 200, batch: 16, learning_rate: 0.0008}
