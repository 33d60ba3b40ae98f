"""Move a ResourceHandleProto to another device. The original stays as it is, and both share their shapes."""

from __future__ import annotations

from dynmsg.tf import DataType, ResourceHandleProto


def variable_handle(name: str, *sizes: int) -> ResourceHandleProto:
    handle = ResourceHandleProto.newBuilder().setName(name).setContainer("localhost").setDevice("/device:GPU:0")
    value = handle.setHashCode(2**64 - 1).addDtypesAndShapesBuilder().setDtype(DataType.DT_FLOAT)
    for size in sizes:
        value.getShapeBuilder().addDimBuilder().setSize(size)
    return handle.build()


def main() -> None:
    on_gpu = variable_handle("dense/kernel", 784, 256)
    on_cpu = on_gpu.toBuilder().setDevice("/device:CPU:0").build()
    print(on_cpu, end="")
    print("the original is still on", on_gpu.getDevice())

    owners = {on_gpu: "trainer", on_cpu: "server"}  # Messages are values, so they work as keys.
    print("the handle that came over the wire is the", owners[ResourceHandleProto.parseFrom(on_cpu.toByteArray())])


if __name__ == "__main__":
    main()
