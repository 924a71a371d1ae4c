# Veličković et al. 2019.
method: dgi
data: cora
encoder: gcn
depth: 1
width: 512
activation: prelu
dropout: 0
lr: 0.001
epochs: 10000
patience: 20
