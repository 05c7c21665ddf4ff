"""
The paper's figures
===================

Run a quick version of the paper's study, and draw its figures one at a time. The data is
simulated, unless you give a path: ``python paper_figures.py gaze.csv``. The command
``skgaze study`` runs the same experiments at full size and writes a report.
"""

import sys

import matplotlib.pyplot as plt

import skgaze as sg
from skgaze import plots
from skgaze.reports import summarize_study
from skgaze.study import Plan, run_study

if len(sys.argv) > 1:
    recordings = sg.read(sys.argv[1])
else:
    recordings = sg.datasets.simulate_observers(n_observers=6, n_stimuli=120, random_state=0)

study = run_study(recordings, plan=Plan.quick(), random_state=0)
print(summarize_study(study))

# %%
# Scanpaths
# ---------
# Only the steps between kept samples are fitted.

scanpaths = next(iter(study.examples.scanpaths.values()))
_, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
for ax, (observer, recording) in zip(axes, scanpaths.items(), strict=False):
    plots.plot_scanpath(recording, title=observer, ax=ax)
axes[0].legend()

# %%
# One trial and its fit
# ---------------------
# R² is high even where the quantiles show that the fitted tail is too heavy.

fit = study.examples.fits.iloc[0]
steps = study.examples.steps[fit["metric"]]
_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
plots.plot_histogram(steps, fit, unit=recordings.unit, ax=left)
plots.plot_qq(steps, fit, unit=recordings.unit, ax=right)

# %%
# Observers in the space of parameters
# ------------------------------------
# Each dot is one trial. The mixture was fitted without the observers' names.

setting = f"metric == 'euclidean' and n_stimuli == {fit['n_stimuli']}"
fits = study.fits.query(f"draw == 'shared' and {setting}")
plots.plot_r2_ecdf(fits)
plots.plot_parameters(fits, study.tables["mixture_components"].query(setting), unit=recordings.unit)

# %%
# Recognition
# -----------
# The paper's rate counts every correct "no", so it is high even for SVMs that never say yes.

_, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for ax, score in zip(axes, ["recognition", "rank1"], strict=True):
    plots.plot_recognition(study.tables["recognition"], "metric", score=score, ax=ax)

plt.show()
