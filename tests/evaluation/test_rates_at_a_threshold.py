"""Both error rates at one threshold, and the plot of the scores around it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from skgaze.evaluation import error_rates_at
from skgaze.plots import new_figure, plot_scores

Y = np.arange(12).repeat(5)
TRUE = Y[:, None] == np.arange(10)
SCORES = pd.DataFrame(np.random.default_rng(0).normal(2 * TRUE))


def test_the_rates_are_those_of_scikit_learns_confusion_matrix():
    accepted = SCORES.to_numpy() > 1
    shares = confusion_matrix(TRUE.ravel(), accepted.ravel(), normalize="true")
    rates = error_rates_at(Y, SCORES, 1)
    assert rates["value"].tolist() == pytest.approx([shares[0, 1], shares[1, 0]])
    assert rates["n_claims"].tolist() == [550, 50]
    assert ((rates["low"] < rates["value"]) & (rates["value"] < rates["high"])).all()


def test_strangers_alone_show_no_false_rejects():
    rates = error_rates_at(Y[50:], SCORES[50:], 1)
    assert rates["value"].isna().tolist() == [False, True]


def test_each_histogram_holds_all_its_claims():
    ax = plot_scores(Y, SCORES, threshold=1, ax=new_figure()[1][0])
    false, true, threshold = ax.lines
    assert [line.get_ydata().sum() / 2 for line in (false, true)] == pytest.approx([1, 1])
    means = [np.average(line.get_xdata(), weights=line.get_ydata()) for line in (false, true)]
    values = SCORES.to_numpy()
    assert means == pytest.approx([values[~TRUE].mean(), values[TRUE].mean()], abs=0.1)
    assert list(threshold.get_xdata()) == [1, 1]
