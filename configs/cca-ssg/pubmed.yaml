# Zhang et al. 2021.
method: cca-ssg
data: pubmed
encoder: gcn
depth: 2
width: 512
activation: relu
linear_output: true
lr: 0.001
epochs: 100
decorrelation: 0.001
augment: [edge-drop, feature-mask]
mask_unit: dimension
augment_rate: [0.5, 0.3]
