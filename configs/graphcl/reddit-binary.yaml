# The model and schedule of You et al. 2020. Score it with finetune --probe svm --split plain-folds:10.
method: graphcl
data: reddit-binary
encoder: gin
depth: 3
width: 32
norm: batch
jumping_knowledge: concat
readout: sum
lr: 0.01
batch_size: 128
epochs: 20
temperature: 0.2
augment: [node-drop, edge-perturb, feature-mask, subgraph]
augment_mode: random
augment_rate: 0.2
