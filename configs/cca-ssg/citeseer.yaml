# Zhang et al. 2021.
method: cca-ssg
data: citeseer
encoder: gcn
depth: 1
width: 512
activation: relu
linear_output: true
lr: 0.001
epochs: 20
decorrelation: 0.0005
augment: [edge-drop, feature-mask]
mask_unit: dimension
augment_rate: [0.4, 0]
