"""The five rules, in headline order. A new one is one `Rule` and one line here."""

from analysis.compare.deltas.concentration import CONCENTRATION
from analysis.compare.deltas.convergence import CONVERGENCE
from analysis.compare.deltas.emergence import EMERGENCE
from analysis.compare.deltas.failure import FAILURE
from analysis.compare.deltas.stability import STABILITY

RULES = {rule.id: rule for rule in (FAILURE, CONVERGENCE, EMERGENCE, CONCENTRATION, STABILITY)}

__all__ = ["CONCENTRATION", "CONVERGENCE", "EMERGENCE", "FAILURE", "RULES", "STABILITY"]
