"""Report, from a KernelList, which devices and dtypes each op has kernels for.

    python examples/kernel_report.py [FILE]

FILE is a KernelList in any format. Without it, the report is of a small list that is built here.
"""

from __future__ import annotations

import sys
from collections import defaultdict

import dynmsg
from dynmsg.tf import DataType, KernelDefOrBuilder, KernelList


def sample() -> KernelList:
    kernels = KernelList.newBuilder()
    for op, device, dtypes in [
        ("MatMul", "CPU", [DataType.DT_FLOAT, DataType.DT_DOUBLE]),
        ("MatMul", "GPU", [DataType.DT_FLOAT]),
        ("MatMul", "GPU", [DataType.DT_HALF]),
        ("Unique", "CPU", [DataType.DT_INT64, DataType.DT_STRING]),
    ]:
        kernel = kernels.addKernelBuilder().setOp(op).setDeviceType(device)
        kernel.addConstraintBuilder().setName("T").getAllowedValuesBuilder().getListBuilder().addAllType(dtypes)
    kernels.addKernelBuilder().setOp("Shape").setDeviceType("GPU").addHostMemoryArg("output")
    return kernels.build()


def dtypes_of(kernel: KernelDefOrBuilder) -> set[str]:
    """Return the dtypes that a kernel allows for the attr `T`."""
    constraints = [constraint for constraint in kernel.getConstraintList() if constraint.getName() == "T"]
    allowed = [constraint.getAllowedValues().getList() for constraint in constraints]
    return {dtype.name for values in allowed for dtype in values.getTypeList()} or {"any"}


def report(kernels: KernelList) -> None:
    by_op: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for kernel in kernels.getKernelList():
        by_op[kernel.getOp()][kernel.getDeviceType()] |= dtypes_of(kernel)
    print(f"{kernels.getKernelCount()} kernels for {len(by_op)} ops")
    for op, devices in sorted(by_op.items()):
        for device, dtypes in sorted(devices.items()):
            print(f"  {op:24} {device:8} {' '.join(sorted(dtypes))}")
    print("no GPU kernel:", ", ".join(sorted(op for op, devices in by_op.items() if "GPU" not in devices)) or "none")


if __name__ == "__main__":
    report(dynmsg.read(sys.argv[1], KernelList) if len(sys.argv) > 1 else sample())
