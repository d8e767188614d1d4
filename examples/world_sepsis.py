"""Explain ICU-Sepsis where its clinicians lose the most against the optimal policy. It needs the extra `sepsis`."""

import numpy as np

from reasoner import Reasoner

reasoner = Reasoner("Sepsis/ICU-Sepsis-v2", gamma=0.999999)
clinicians, Q = reasoner.world.policies["clinicians"], reasoner.table("Q")
state = int(np.argmax(Q.max(axis=1) - (clinicians * Q).sum(axis=1)))
print(reasoner.why(state, clinicians[state].argmax(), versus=Q[state].argmax()).text)
print(reasoner.source.provenance())
