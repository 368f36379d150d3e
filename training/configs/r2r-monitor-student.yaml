# Blind Self-Monitoring under student forcing. Needs --dataset; see docs/r2r.md.
name: r2r-monitor-student
start_from: shipped
planner: self_monitoring
inputs: []
sim: graph
stages:
  - {kind: navigator, expert_share: [1, 1], mirror_share: 0.5, max_decisions: 10,
     steps: 700, batch: 64, learning_rate: 0.002, weight_decay: 0.05}
  - {kind: navigator, name: student_forcing, expert_share: [0, 0], mirror_share: 0.5, max_decisions: 10,
     steps: 150, batch: 64, learning_rate: 0.0005, weight_decay: 0.05}
