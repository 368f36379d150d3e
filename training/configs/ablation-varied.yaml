# Fine-tuned on varied views, with no further loss. See docs/ablation.md.
name: ablation-varied
start_from: ablation-trunk
stages:
  - {kind: navigator, viewpoint: varied, homes: 40, expert_share: [0.3, 0.3],
     travel_weight: 0.5, stop_margin_m: 0.35, steps: 200, batch: 16, learning_rate: 0.0004}
