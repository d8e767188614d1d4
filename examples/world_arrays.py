"""Explain when to cut a forest, from arrays in pymdptoolbox's layout."""

import tempfile
from pathlib import Path

import numpy as np

from reasoner import Reasoner, Vocabulary

wait = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]]  # it burns one year in ten
cut = [[1, 0, 0]] * 3
words = Vocabulary(states={0: "a young forest", 2: "an old forest"}, actions={0: "wait", 1: "cut"})

with tempfile.TemporaryDirectory() as folder:
    np.savez(path := Path(folder, "forest.npz"), P=[wait, cut], R=[[0, 0], [0, 1], [4, 2]])
    print(Reasoner(path, gamma=0.9, vocabulary=words).why(1).text)
