"""A user's program that runs, and that type checkers accept but for each line marked as flagged."""

from typing import TYPE_CHECKING

import app.awkward as odd
from app.awkward.import_.class_ import lambda_

shadows = odd.Shadows(str="a", int=1, self="b", cls="c", lambda_=lambda_(def_=[{}]), overload=[{}])
inherited = odd.Inherited.newBuilder().setField({}).setField("oneof", "x").setBuild("y").build()

assert (shadows.self, len(shadows.lambda_.def_)) == ("b", 1)
assert (inherited.hasField(), inherited.getField("oneof"), inherited.build_) == (True, "x", "y")
assert shadows.getExtensionCount(odd.memoryview) == shadows.getExtension(odd.Shadows.SupportsIndex) == 0

if TYPE_CHECKING:
    from typing_extensions import assert_type

    assert_type(shadows.str, str)
    assert_type(shadows.Any, odd.Any)
    assert_type(shadows.Any.any.type_url, str)
    assert_type(shadows.overload[0].outer, odd.Sequence)
    assert_type(shadows.overload[0].inner, odd.Shadows.Sequence)
    assert_type(odd.Shadows.Shadows().outer, odd.Shadows)
    assert_type(odd.Shadows.Shadows().inner.toBuilder(), odd.Shadows.Shadows.Shadows.Builder)
    assert_type(shadows.getIterable().toBuilder().build(), odd.Builder)
    assert_type(shadows.getClassmethodOrDefault("a", None), odd.Shadows.Mapping | None)
    assert_type(inherited.getField(), odd.Inherited)
    assert_type(inherited.toBuilder().clearField().clearField("oneof"), odd.Inherited.Builder)

    odd.Shadows(overload=[odd.Sequence()])  # flagged
    odd.Shadows(self=1)  # flagged
