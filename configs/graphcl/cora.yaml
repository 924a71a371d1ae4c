# GRACE (Zhu et al. 2020) as DGL's example sets it, but with both layers 256 wide where that has 512, then 256.
method: graphcl
data: cora
encoder: gcn
depth: 2
width: 256
activation: relu
lr: 0.0005
weight_decay: 0.00001
epochs: 400
temperature: 0.4
augment: [edge-drop, feature-mask]
mask_unit: dimension
augment_rate: 0.3
second_view_rate: 0.4
contrast_nodes: 0
