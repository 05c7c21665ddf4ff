import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import skgaze as sg


@parametrize_with_checks([sg.KernelDiscriminant(n_components=50)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def rows():
    return make_classification(
        9000, n_informative=5, n_classes=3, weights=[0.6, 0.3], random_state=0
    )


def test_it_equals_nystroem_then_lda(rows):
    X, y = rows
    reference = make_pipeline(
        Nystroem(gamma=0.7 / X.var(axis=0).sum(), n_components=60, random_state=0),
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1),
    )
    model = sg.KernelDiscriminant(60).fit(X, y)
    assert_allclose(model.predict_proba(X), reference.fit(X, y).predict_proba(X), atol=1e-8)


def test_its_coordinates_are_white_within_classes(rows):
    X, y = rows
    model = sg.KernelDiscriminant(20, shrinkage=1e-9).fit(X, y)
    residuals = model.transform(X) - model.means_[y]
    assert_allclose(residuals.T @ residuals / len(X), np.eye(20), atol=1e-5)


def test_one_row_per_class_is_enough():
    model = sg.KernelDiscriminant().fit([[0.0], [1.0]], ["a", "b"])
    assert model.predict([[0.1], [0.8]]).tolist() == ["a", "b"]
