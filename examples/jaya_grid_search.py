"""Grid-search the multiple-sclerosis paper's nine plain Jaya settings, on synthetic slices."""

from sklearn.model_selection import GridSearchCV, GroupShuffleSplit
from sklearn.pipeline import Pipeline

from sklearn_metaheur import FRFEMapTransformer, MetaheuristicMLPClassifier
from sklearn_metaheur.datasets import make_brain_slices
from sklearn_metaheur.model_selection import RepeatedStratifiedGroupKFold

data = make_brain_slices(n_subjects=60, random_state=0)
X = data.images
y = data.target
subjects = data.groups
train, test = next(GroupShuffleSplit(test_size=0.3, random_state=0).split(X, y, subjects))

network = MetaheuristicMLPClassifier(optimizer="jaya", class_weight="balanced", random_state=0)
search = GridSearchCV(
    Pipeline([("frfe", FRFEMapTransformer()), ("mlp", network)]),
    {"mlp__population_size": [10, 20, 30], "mlp__hidden_layer_sizes": [(10,), (20,), (30,)]},
    scoring="balanced_accuracy",
    cv=RepeatedStratifiedGroupKFold(5, 1, random_state=0),
).fit(X[train], y[train], groups=subjects[train])

results = search.cv_results_
for settings, score in zip(results["params"], results["mean_test_score"], strict=True):
    print(f"{score:.3f}  {settings}")
print(f"The best setting scores {search.score(X[test], y[test]):.3f} on held-out subjects.")
