"""Dataflow patterns on expressions: matching, rewriting, and cutting matches out."""

from baton.expr.nodes import Op
from baton.expr.patterns.expressions import match
from baton.expr.patterns.rewriting import partition
from baton.ir.patterns.language import ON_EXPRESSIONS

ON_EXPRESSIONS.update(match=match, partition=partition, operator=Op.get)
