"""Load a checkpoint, and fit your own scikit-learn classifier on its embeddings.

python pretrain.py --method dgi --data cora --out runs/cora
python examples/linear_probe.py runs/cora cora
"""

import sys

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graphssl


def main(checkpoint, source):
    data = graphssl.load_data(source)
    embeddings, labels = graphssl.load(checkpoint).embed(data), data.labels()
    embeddings, labels = embeddings[labels != ""], labels[labels != ""]
    train, test, train_labels, test_labels = train_test_split(embeddings, labels, stratify=labels, random_state=0)

    # The scaler and the strength are chosen on folds of the training rows, and never see the test rows.
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    probe = GridSearchCV(pipeline, {"logisticregression__C": [0.001, 0.01, 0.1, 1]}, cv=3).fit(train, train_labels)
    print(classification_report(test_labels, probe.predict(test), digits=3))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
