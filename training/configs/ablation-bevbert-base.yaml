# BEVBert's base policy. See docs/ablation.md.
name: ablation-bevbert-base
start_from: ablation-bevbert-trunk
stages:
  - {kind: navigator, homes: 40, expert_share: [0.3, 0.3],
     travel_weight: 0.5, stop_margin_m: 0.35, steps: 200, batch: 16, learning_rate: 0.0004}
