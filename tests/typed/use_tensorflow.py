"""A user's program that runs, and that type checkers accept but for each line marked as flagged."""

from typing import TYPE_CHECKING

import dynmsg
from dynmsg.tf import CostGraphDef, DataType, KernelDef, KernelList, TensorProto, from_numpy, to_numpy
from dynmsg.tf.eager import ResourceDtypeAndShape

kernels = KernelList.newBuilder().addKernel(KernelDef(op="Add")).build()
info = CostGraphDef.Node.OutputInfo.newBuilder().setSize(4096).setDtype(DataType.DT_FLOAT)
info.getShapeBuilder().addDimBuilder().setSize(1024)

assert dynmsg.decode(dynmsg.encode(kernels), KernelList).kernel[0].op == "Add"
assert ResourceDtypeAndShape(dtype=info.dtype, shape=info.shape).getShape().getDim(0).size == 1024

if TYPE_CHECKING:
    import numpy as np
    from typing_extensions import assert_type

    assert_type(dynmsg.read("kernels.pb", KernelList), KernelList)
    assert_type(next(dynmsg.read_records("kernels.tfrecord", KernelList)), KernelList)
    assert_type(KernelList.parser().parsePartialFrom(b""), KernelList)
    assert_type(dynmsg.tf.eager.ResourceDtypeAndShape().dtype, DataType)
    assert_type(from_numpy(to_numpy(TensorProto())), TensorProto)
    TensorProto.newBuilder().addAllInt64Val(np.arange(3)).addFloatVal(np.float32(1))

    generic: dynmsg.Message.Builder = kernels.toBuilder()
    assert_type(dynmsg.CodedOutputStream.computeMessageSize(1, generic.build()), int)
    dynmsg.CodedOutputStream.newInstance(bytearray(9)).writeString(1, "x")

    dynmsg.CodedOutputStream.newInstance(bytearray(9)).writeString(1, 3)  # flagged
    dynmsg.CodedOutputStream.computeInt32SizeNoTag("3")  # flagged
    KernelList.newBuilder().addKernal()  # flagged
    KernelDef.newBuilder().setOp(3)  # flagged
    print(dynmsg.tf.KernalList)  # flagged
