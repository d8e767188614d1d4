"""The proof: as an outline for a page, as a drawing, and as DOT."""

from collections.abc import Iterator

from ...language.printer import statement
from ...primitives.intervals import Term
from ...reasoning.proof import Step
from ..answer import Answer
from ..tree import Branch, Derivation, Equation
from .layers import GAP, Box, Diagram, Edge, extent, wrapped


class Outline:
    """Every claim of a proof has one anchor, at the place where it is first told."""

    def __init__(self, answer: Answer, prefix: str) -> None:
        derivation, proof = Derivation(answer.words), answer.proof
        self._book, self._told = answer.words.source.book, dict[Term, Equation]()
        self._anchors = {claim: f"{prefix}-{i}" for i, claim in enumerate(proof.claims)}
        self.main = [self._note(branch) for root in answer.roots for branch in derivation.branches(root)]
        others = sorted(proof.claims, key=lambda claim: not proof.steps_for(claim))
        self.rest = [
            self._note(b) for claim in others if claim not in self._told for b in derivation.branches(claim)
        ]

    def link(self, claim: Term | None) -> str | None:
        return self._anchors.get(claim) if claim else None

    def anchor(self, formula: Equation | str) -> str | None:
        first = isinstance(formula, Equation) and self._told[formula.claim] is formula
        return self._anchors[formula.claim] if first and isinstance(formula, Equation) else None

    def rule(self, step: Step) -> str:
        return statement(self._book.rules[step.rule])

    def _note(self, branch: Branch) -> Branch:
        for equation in (branch.formula, *branch.factors):
            if isinstance(equation, Equation):
                self._told.setdefault(equation.claim, equation)
        for child in branch.children:
            self._note(child)
        return branch


def diagram(answer: Answer) -> Diagram:
    """As trees from left to right. Drawn as one graph, the leaves that many steps share would tangle it."""
    outline, nodes, edges = Outline(answer, ""), list[Box](), list[Edge]()

    def grow(branch: Branch, left: float, top: float) -> tuple[Box, float]:
        """Its box, and how far down it reaches."""
        remark = branch.step.rule + branch.remark if branch.step else branch.remark
        texts = [str(branch.formula), *map(str, branch.factors), remark, branch.caption]
        box = Box(
            [line for text in texts for line in wrapped(text, 56, 12)], "step" if branch.step else "leaf"
        )
        box.fit(14)
        box.x, box.y, below = left + box.width / 2, top + box.height / 2, top
        nodes.append(box)
        for child in branch.children:
            premise, end = grow(child, left + box.width + 2 * GAP, below)
            path = f"M{left + box.width:.1f},{top + GAP}h{GAP}V{below + GAP}h{GAP}"
            edges.append(Edge(box, premise, path=path))
            below = end
        return box, max(below, top + box.height + GAP / 2)

    top = float(GAP)
    for root in (*outline.main, *outline.rest):
        top = grow(root, GAP, top)[1] + GAP * bool(root.children)
    return Diagram(nodes, edges, *extent(nodes))


def dot(answer: Answer) -> str:
    """The whole graph. Nodes go by number, so no name of a user's is ever an identifier."""
    derivation, proof = Derivation(answer.words), answer.proof
    ids = {node: f"n{i}" for i, node in enumerate(proof)}

    def lines() -> Iterator[str]:
        yield 'rankdir=LR; node [shape=box, fontname="Helvetica", fontsize=11];'
        for node in proof:
            if isinstance(node, Step):
                texts = [f"{node.rule} ({node.relation}{', tight' * node.tight})", node.text]
            else:
                texts = [str(derivation.equation(node))]
            # Graphviz reads backslashes and HTML entities inside a label.
            label = "".join(
                line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + r"\l"
                for text in texts
                for line in wrapped(text, 64, 12)
            )
            style = ', style="rounded,filled", fillcolor="#fff1e2"' * isinstance(node, Step)
            yield f'{ids[node]} [label="{label}"{style}];'
        yield from (f"{ids[tail]} -> {ids[head]};" for tail, head in proof.edges)

    return "digraph proof {\n" + "".join(f"  {line}\n" for line in lines()) + "}\n"
