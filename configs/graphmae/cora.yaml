# Hou et al. 2022.
method: graphmae
data: cora
encoder: gat
depth: 2
width: 512
heads: 4
activation: prelu
dropout: 0.2
attention_dropout: 0.1
lr: 0.001
schedule: cosine
weight_decay: 0.0002
epochs: 1500
mask_rate: 0.5
replace_rate: 0.05
gamma: 3
