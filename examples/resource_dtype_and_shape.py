"""Edit an eager.ResourceDtypeAndShape in three ways: by keywords, by named accessors and by descriptors."""

from __future__ import annotations

from dynmsg.tf import DataType
from dynmsg.tf.eager import ResourceDtypeAndShape


def main() -> None:
    batch = ResourceDtypeAndShape(dtype="DT_FLOAT", shape={"dim": [{"size": 32}, {"size": 10}]})
    print("before:", repr(batch))

    named = batch.toBuilder().setDtype(DataType.DT_HALF)
    named.getShapeBuilder().getDimBuilder(0).setSize(-1)
    print("after: ", repr(named.build()))

    fields = batch.getDescriptorForType().fields_by_name
    generic = batch.toBuilder().setField(fields["dtype"], "DT_HALF")
    generic.getFieldBuilder(fields["shape"]).getRepeatedFieldBuilder("dim", 0).setField("size", -1)
    print("the generic builder agrees:", generic.build() == named.build())

    newer = batch.toBuilder().setDtypeValue(99).build()  # A dtype that this TensorFlow does not have yet.
    print("an unknown dtype is kept:", newer.getDtype().name, newer.getDtypeValue())


if __name__ == "__main__":
    main()
