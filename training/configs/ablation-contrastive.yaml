# VIL's contrastive loss alone. See docs/ablation.md.
name: ablation-contrastive
start_from: ablation-trunk
stages:
  - {kind: vil, p1: 0.5, distillation_weight: 0, homes: 40, expert_share: [0.3, 0.3],
     travel_weight: 0.5, stop_margin_m: 0.35, steps: 200, batch: 16, learning_rate: 0.0004}
