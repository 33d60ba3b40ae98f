"""Log TensorDescriptions to a stream, each after its length, and read back how much memory was lost to padding."""

from __future__ import annotations

import io
import math

from dynmsg.tf import DataType, TensorDescription

ALIGNMENT = 256


def describe(*sizes: int) -> TensorDescription:
    tensor = TensorDescription.newBuilder().setDtype(DataType.DT_FLOAT)
    for size in sizes:
        tensor.getShapeBuilder().addDimBuilder().setSize(size)
    if requested := 4 * math.prod(sizes):
        allocation = tensor.getAllocationDescriptionBuilder().setAllocatorName("gpu_bfc")
        allocation.setRequestedBytes(requested).setAllocatedBytes(math.ceil(requested / ALIGNMENT) * ALIGNMENT)
    return tensor.build()


def main() -> None:
    log = io.BytesIO()
    for tensor in (describe(3, 5), describe(64, 64), describe(0, 8)):
        tensor.writeDelimitedTo(log)

    log.seek(0)
    while (logged := TensorDescription.parseDelimitedFrom(log)) is not None:
        shape = [dim.getSize() for dim in logged.getShape().getDimList()]
        if logged.hasAllocationDescription():
            allocation = logged.getAllocationDescription()
            print(shape, "wastes", allocation.getAllocatedBytes() - allocation.getRequestedBytes(), "bytes")
        else:
            print(shape, "has no allocation")


if __name__ == "__main__":
    main()
