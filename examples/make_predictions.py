"""Write the example files: real models' out-of-fold predictions on two public data sets.

Run it from the repository's root. It needs scikit-learn, which ships both data sets.
"""

import csv
from pathlib import Path

from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def write(name, columns):
    with Path(__file__).with_name(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])


def digits():
    images, truth = load_digits(return_X_y=True)
    old, new = (cross_val_predict(model, images, truth, cv=FOLDS) for model in (GaussianNB(), LOGISTIC))
    write("digits.csv", {"id": range(len(truth)), "label": truth, "prediction": new, "naive_bayes": old})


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


if __name__ == "__main__":
    digits()
    tumours()
