# r2r-follower-teacher, with half of each batch from its speaker. Needs --dataset; see docs/r2r.md.
name: r2r-follower-speaker
start_from: shipped
planner: speaker_follower
inputs: []
sim: graph
stages:
  - {kind: speaker, mirror_share: 0.5, max_decisions: 10, steps: 400, batch: 64, learning_rate: 0.002}
  - {kind: navigator, expert_share: [1, 1], spoken_share: 0.5, mirror_share: 0.5, max_decisions: 10,
     steps: 700, batch: 64, learning_rate: 0.002, weight_decay: 0.05}
