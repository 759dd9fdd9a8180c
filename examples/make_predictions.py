"""Write the example files that hold real models' predictions on the data sets that scikit-learn ships."""

import csv
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def write(name, columns):
    with Path(__file__).with_name(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])


def digits():
    images, truth = load_digits(return_X_y=True)
    old, new = (cross_val_predict(model, images, truth, cv=FOLDS) for model in (GaussianNB(), LOGISTIC))
    write("digits.csv", {"id": range(len(truth)), "label": truth, "prediction": new, "naive_bayes": old})


def digit_models():
    images, truth = load_digits(return_X_y=True)
    models = {
        "logistic": LOGISTIC,
        "forest": RandomForestClassifier(random_state=0),
        "neighbours": KNeighborsClassifier(),
        "svm": SVC(),
    }
    predictions = {name: cross_val_predict(model, images, truth, cv=FOLDS) for name, model in models.items()}
    write("digit_models.csv", {"id": range(len(truth)), "label": truth, **predictions})


def digit_runs():
    images, truth = load_digits(return_X_y=True)
    train, test = train_test_split(range(len(truth)), test_size=600, stratify=truth, random_state=0)
    rows = []
    for name, recipe in {"forest": RandomForestClassifier, "extra_trees": ExtraTreesClassifier}.items():
        for seed in range(5):
            predicted = recipe(10, random_state=seed).fit(images[train], truth[train]).predict(images[test])
            rows += [(name, seed, row, truth[row], guess) for row, guess in zip(test, predicted, strict=True)]
    names = ["recipe", "seed", "id", "label", "prediction"]
    write("digit_runs.csv", dict(zip(names, zip(*rows, strict=True), strict=True)))


def tumours():
    data = load_breast_cancer()
    names = list(data.feature_names)
    # Three features only, so that the model makes enough mistakes for a threshold to matter.
    features = data.data[:, [names.index(f"mean {name}") for name in ("radius", "texture", "smoothness")]]
    malignant = cross_val_predict(LOGISTIC, features, data.target, cv=FOLDS, method="predict_proba")[:, 0]
    columns = {
        "id": range(len(malignant)),
        "label": data.target_names[data.target],
        "score": malignant.round(5),
        "size": ["large" if radius >= 14 else "small" for radius in features[:, 0]],
    }
    write("tumours.csv", columns)

    reviewed = np.random.default_rng(0).permutation(len(malignant)) < 150
    audit = {
        "id": columns["id"],
        "reviewed": np.where(reviewed, columns["label"], ""),
        "prediction": np.where(malignant >= 0.5, "malignant", "benign"),
        "judge": data.target_names[cross_val_predict(LOGISTIC, data.data, data.target, cv=FOLDS)],
    }
    write("tumours_judged.csv", audit)


if __name__ == "__main__":
    digits()
    digit_models()
    digit_runs()
    tumours()
