# The shipped model: `compact`, taught more ways to give a route, and to follow one blind.
name: compact-broad
start_from: compact
route_features: true
furniture: mixed
seed: 1
stages:
  - {kind: navigator, name: broad, features: sketched, homes: 400, donor_homes: 60,
     viewpoint: varied+wide+low, phrasing: broad, graph_share: 0.33, blind_share: 0.05,
     expert_share: [0.5, 0.15], travel_weight: 0.5, stop_margin_m: 0.35,
     steps: 1500, batch: 48, micro_batches: 2,
     learning_rate: 0.0008, weight_decay: 0.05, cooldown: 0.8}
  - {kind: navigator, name: broad_pictures, homes: 60,
     viewpoint: varied+wide+low, phrasing: broad, graph_share: 0.33, blind_share: 0.05,
     expert_share: [0.15, 0.15], travel_weight: 0.5, stop_margin_m: 0.35,
     steps: 120, batch: 36, micro_batches: 2,
     learning_rate: 0.00012, warm_up: 0.1, cooldown: 0.8}
