"""Two tables and a quick network, which several test modules share."""

from sklearn.datasets import make_classification

from sklearn_metaheur import MetaheuristicMLPClassifier as Classifier

X, y = make_classification(120, 4, n_redundant=0, class_sep=2, random_state=0)
LARGE = make_classification(6000, 20, random_state=0)  # enough work for a second thread


def make_network(optimizer="cr-fm-nes", **settings):
    small = {"hidden_layer_sizes": (4,), "max_evals": 800, "random_state": 0}
    return Classifier(optimizer=optimizer, **small | settings)
