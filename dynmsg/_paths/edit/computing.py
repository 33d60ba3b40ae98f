"""The values of a statement that computes: one with `|=`, or with a `+=` that adds."""

from __future__ import annotations

from functools import partial

from dynmsg._first_use import lazy
from dynmsg._paths.expressions.checking import ExpressionChecker
from dynmsg._paths.expressions.terms import RightSide
from dynmsg._paths.places import Place
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.scanner import position_of
from dynmsg._paths.slots import Slot, Stored
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.syntax_tree import Call, Expression, Literal, Reference
from dynmsg._paths.values import Text, YamlValue


class Computation:
    """A statement's expression, checked for each slot that it goes into. One that it does not fit raises if matched.

    Args:
        binding: One of the statement's path that no other statement uses, since it remembers inner paths by position.
    """

    def __init__(self, statement: Statement, binding: Binding) -> None:
        self._binding = binding
        self._expression = statement.expression or _sum_of(statement)
        self._text = statement.path.source[statement.value_at :].strip() if statement.expression else "the sum"
        self._assignments: dict[Slot, RightSide] = {}
        binding.fitting(partial(self.assignment_for, slot) for slot in binding.declared_slots)

    def assignment_for(self, slot: Slot) -> RightSide:
        if slot not in self._assignments:
            self._assignments[slot] = ExpressionChecker(self._binding, slot).assignment(self._expression, self._text)
        return self._assignments[slot]

    def stored(self, place: Place) -> Stored:
        return self.assignment_for(place.slot).stored(place)

    @lazy
    def reads_only_others(self) -> bool:
        """Whether all that it reads of holders is scalars that the statement does not write."""
        binding = self._binding
        if position_of("^", binding.path.text) is not None:
            return False
        written = {slot.field for slot in binding.slots}
        for slot in binding.slots:
            for reference in _references_in(self._expression):
                if reference.subject.startswith("^"):
                    field = None
                    if slot.field and reference.subject == "^" and [step.kind for step in reference.steps] == ["name"]:
                        field = slot.field.owner.find(reference.steps[0].argument)
                    if field is None or field in written or field.repeated or field.holds_messages or field.oneof:
                        return False
                elif reference.steps:
                    return False
        return True


def _references_in(expression: Expression) -> list[Reference]:
    if isinstance(expression, Call):
        return [reference for argument in expression.arguments for reference in _references_in(argument)]
    return [expression] if isinstance(expression, Reference) else []


def _sum_of(statement: Statement) -> Call:
    """Return `@ + VALUE`. Like text from outside, a value that was written out is typed by what it meets."""
    at, value = statement.value_at or 0, statement.value
    if isinstance(value, YamlValue) and isinstance(node := value.node(), str):
        value = Text(node)
    return Call(at, "+", (Reference(at, "@", ()), Literal(at, value, "variable")))
