# From scratch to where compact-broad starts. Needs Debian's sweethome3d-furniture; see docs/training.md.
name: compact
furniture: mixed
stages:
  - {kind: waypoints, homes: 240, places_per_home: 100, varied_share: 0.85,
     viewpoint: varied+wide+low,
     steps: 8000, batch: 16, learning_rate: 0.003, weight_decay: 0.05}
  - {kind: readout, homes: 300, places_per_home: 14, varied_share: 0.8, viewpoint: varied+wide+low,
     steps: 3500, batch: 16, learning_rate: 0.003, weight_decay: 0.1}
  - {kind: navigator, name: teacher_forcing, homes: 100, viewpoint: varied+wide+low,
     steps: 900, batch: 48, micro_batches: 2, learning_rate: 0.002, cooldown: 0}
  - {kind: navigator, name: student_forcing, homes: 200, viewpoint: varied+wide+low,
     expert_share: [0.6, 0.25], steps: 1300, batch: 48, micro_batches: 2,
     learning_rate: 0.0015, weight_decay: 0.05, cooldown: 0.7}
  - {kind: vil, homes: 80, viewpoint: varied+wide+low, p1: 0.5, expert_share: [0.25, 0.25],
     steps: 300, batch: 48, micro_batches: 2, learning_rate: 0.0003, cooldown: 0.8}
  - {kind: navigator, name: many_homes, features: sketched, homes: 800, viewpoint: varied+wide+low,
     expert_share: [0.4, 0.15], travel_weight: 0.5, stop_margin_m: 0.35, steps: 2000, batch: 48,
     micro_batches: 2, learning_rate: 0.0012, weight_decay: 0.05, cooldown: 0.7}
  - {kind: navigator, name: pictures_again, homes: 200, viewpoint: varied+wide+low,
     expert_share: [0.15, 0.15], travel_weight: 0.5, stop_margin_m: 0.35,
     steps: 120, batch: 24, learning_rate: 0.00015, warm_up: 0.1, cooldown: 0.8}
