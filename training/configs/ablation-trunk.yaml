# What every row of the ablation starts from. It knows only the standard camera.
name: ablation-trunk
colour_px: 112
stages:
  - {kind: waypoints, homes: 80, places_per_home: 80, sensor_faults: false,
     steps: 2000, batch: 8, learning_rate: 0.003, weight_decay: 0.05}
  - {kind: readout, homes: 140, places_per_home: 14,
     steps: 1500, batch: 16, learning_rate: 0.003, weight_decay: 0.1}
  - {kind: navigator, name: teacher_forcing, features: sketched, homes: 200, donor_homes: 30,
     travel_weight: 0.5, stop_margin_m: 0.35, steps: 1000, batch: 24, learning_rate: 0.0015, cooldown: 0}
  - {kind: navigator, name: student_forcing, features: sketched, homes: 200, donor_homes: 30,
     travel_weight: 0.5, stop_margin_m: 0.35, expert_share: [0.6, 0.3],
     steps: 600, batch: 24, learning_rate: 0.0012, weight_decay: 0.05, cooldown: 0.8}
