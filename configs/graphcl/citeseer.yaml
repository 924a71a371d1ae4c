# GRACE (Zhu et al. 2020) as DGL's example sets it, but with both layers 512 wide where that has 1024, then 512.
method: graphcl
data: citeseer
encoder: gcn
depth: 2
width: 512
activation: prelu
lr: 0.001
weight_decay: 0.00001
epochs: 100
temperature: 0.4
augment: [edge-drop, feature-mask]
mask_unit: dimension
augment_rate: 0.3
contrast_nodes: 0
