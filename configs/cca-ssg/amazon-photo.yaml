# Zhang et al. 2021. The data has no known name: put amazon_electronics_photo.npz in this folder, or give --data.
method: cca-ssg
data: amazon-photo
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
augment_rate: [0.3, 0.2]
