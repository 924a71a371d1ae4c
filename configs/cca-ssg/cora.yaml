# Zhang et al. 2021.
method: cca-ssg
data: cora
encoder: gcn
depth: 2
width: 512
activation: relu
linear_output: true
lr: 0.001
epochs: 50
decorrelation: 0.001
augment: [edge-drop, feature-mask]
mask_unit: dimension
augment_rate: [0.4, 0.1]
