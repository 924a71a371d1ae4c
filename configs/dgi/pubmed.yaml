# Veličković et al. 2019.
method: dgi
data: pubmed
encoder: gcn
depth: 1
width: 256
activation: prelu
dropout: 0
lr: 0.001
epochs: 10000
patience: 20
