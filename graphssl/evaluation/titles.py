"""What a table of scores calls its rows, its probe and its kind of task."""

ROW_TITLES = {
    "pretrained": "pretrained encoder",
    "scratch": "trained from scratch",
    "untrained": "untrained encoder",
    "raw": "raw features",
    "propagated": "propagated features",
    "common-neighbours": "common neighbours",
    "adamic-adar": "Adamic-Adar",
    "three-step-paths": "three-step paths",
    "fingerprints": "fingerprint forest",
}
PROBE_TITLES = {
    "logistic": "logistic regression",
    "svm": "RBF SVM",
    "knn": "nearest neighbours",
    "forest": "random forest",
}
KIND_TITLES = {"classes": "classification", "multi-label": "multi-label classification", "links": "prediction"}
