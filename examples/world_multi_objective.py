"""How the weights of treasure and time change a submarine's course. It needs the extra `mo`."""

from reasoner import Learning, Reasoner

for weights in (0.1, 0.9), (0.9, 0.1):
    reasoner = Reasoner("deep-sea-treasure-v0", learning=Learning(weights=weights, steps=10_000))
    print(f"With the weights {weights}: {reasoner.why((0, 0)).text}\n")
