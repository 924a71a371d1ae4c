# Hou et al. 2022.
method: graphmae
data: pubmed
encoder: gat
depth: 2
width: 1024
heads: 4
activation: prelu
dropout: 0.2
attention_dropout: 0.1
lr: 0.001
schedule: cosine
weight_decay: 0.00001
epochs: 1000
mask_rate: 0.75
replace_rate: 0
gamma: 3
