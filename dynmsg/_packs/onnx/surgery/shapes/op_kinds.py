"""What some of ONNX's ops do to shapes. Their definitions do not tell, and other ops are not vouched for."""

from __future__ import annotations


def _ops(names: str) -> frozenset[str]:
    return frozenset(names.split())


# They work on each element of their first input alone. Any other input is a setting.
ELEMENTWISE = _ops("""
    Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cast CastLike Ceil Celu Clip Cos Cosh Dropout Elu Erf Exp Floor Gelu
    HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg Not Reciprocal RegexFullMatch Relu Round Selu
    Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu
""")

QUANTIZING = _ops("DequantizeLinear QuantizeLinear")

# They mix the elements along one axis, or along that and all later ones.
ALONG_AXIS = _ops("CumSum Hardmax LayerNormalization LogSoftmax LpNormalization RMSNormalization Softmax")

# They work on each example along the first axis.
NORMALIZING = _ops("BatchNormalization GroupNormalization InstanceNormalization LRN")

# The first output has the very shape of the first input.
SHAPE_KEEPING = ELEMENTWISE | QUANTIZING | ALONG_AXIS | NORMALIZING | _ops("PRelu Trilu")

BROADCASTING = _ops("""
    Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod
    Mul Or PRelu Pow StringConcat Sub Sum Where Xor
""")

REDUCING = _ops("""
    ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    ReduceSumSquare
""")

CONVOLVING = _ops("Conv ConvInteger ConvTranspose QLinearConv")
POOLING = _ops("AveragePool LpPool MaxPool")
GLOBAL_POOLING = _ops("GlobalAveragePool GlobalLpPool GlobalMaxPool")
RECURRENT = _ops("GRU LSTM RNN")

# Their first input is their data, even where another is computed.
WITH_SETTINGS = SHAPE_KEEPING | REDUCING | _ops("Expand Pad Reshape Resize Slice Squeeze Tile Unsqueeze")
