# MaskGAE (Li et al. 2023) without its loss on degrees. Score it with finetune --mode full, which reuses the held-out links.
method: masked-edge
data: citeseer
hold_out_links: true
split: random:0.85,0.05
encoder: gcn
depth: 1
width: 128
activation: elu
norm: batch
dropout: 0.8
lr: 0.01
weight_decay: 0.00005
epochs: 500
mask_rate: 0.7
