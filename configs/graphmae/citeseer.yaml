# Hou et al. 2022.
method: graphmae
data: citeseer
encoder: gat
depth: 2
width: 512
heads: 2
activation: prelu
dropout: 0.2
attention_dropout: 0.1
lr: 0.001
schedule: cosine
weight_decay: 0.00002
epochs: 300
mask_rate: 0.5
replace_rate: 0.1
gamma: 1
