"""Draw the pictures in this folder again: ``python docs/images/draw.py``."""

from pathlib import Path

import skgaze as sg
from skgaze import plots
from skgaze.study import fit_mixture

FOLDER = Path(__file__).parent

figure, (ax,) = plots.new_figure(size=(7, 4))
plots.plot_viewing_cone(ax=ax)
figure.savefig(FOLDER / "viewing_cone.png", dpi=110)

recordings = sg.datasets.simulate_observers(n_observers=7, n_stimuli=600, random_state=0)
marked = sg.FixationRemover().fit_transform(recordings)
X, y = sg.make_trials(marked, n_stimuli=100, n_trials=200, disjoint=None, random_state=0)
fits = sg.fit_table(sg.StepLengths().fit_transform(X), y)

figure, (left, right) = plots.new_figure(1, 2, size=(10, 4))
plots.plot_scanpath(marked.replace(screen=None)[0], ax=left)
left.legend(left.lines[1:], ["fixations", "saccades"], frameon=False)
left.set_title("One simulated recording")
left.set_adjustable("datalim")
plots.plot_parameters(fits, fit_mixture(fits, random_state=0).components, unit="px", ax=right)
right.set_title("Fitted step lengths of seven simulated observers")
figure.savefig(FOLDER / "overview.png", dpi=110)
