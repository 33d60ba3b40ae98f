"""What some of TensorFlow's ops do to shapes. Their definitions do not tell, and other ops are not vouched for."""

from __future__ import annotations


def _ops(names: str) -> frozenset[str]:
    return frozenset(names.split())


CALLS = _ops("PartitionedCall StatefulPartitionedCall")
LOOPS = _ops("StatelessWhile While")
BRANCHES = _ops("Case If StatelessCase StatelessIf")
VARIABLES = _ops("VarHandleOp Variable VariableV2")

# The first output has the very shape of the first input.
SHAPE_KEEPING = _ops("""
    Abs Acos Acosh Asin Asinh Atan Atanh BiasAdd Cast Ceil CheckNumerics CheckNumericsV2 ClipByValue Conj Copy CopyHost
    Cos Cosh DebugGradientIdentity DebugIdentity DebugIdentityV2 DeepCopy Digamma Elu EnsureShape Erf Erfc Exp Expm1
    FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel Floor FusedBatchNorm
    FusedBatchNormV2 FusedBatchNormV3 GuaranteeConst Identity Inv Invert LeakyRelu Lgamma Log Log1p LogicalNot
    LogSoftmax LRN Neg OnesLike PlaceholderWithDefault PreventGradient Print QuantizeAndDequantize
    QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4 Reciprocal RefIdentity Relu Relu6 Rint Round
    Rsqrt Selu Sigmoid Sign Sin Sinh Snapshot Softmax Softplus Softsign Sqrt Square StopGradient StringLower StringStrip
    StringUpper Tan Tanh ZerosLike
""")

# They work on each example of their first input, and their other inputs are weights or settings.
PER_EXAMPLE = SHAPE_KEEPING | _ops("""
    AvgPool AvgPool3D Conv2D Conv3D DepthToSpace DepthwiseConv2dNative MaxPool MaxPool3D MaxPoolV2 MirrorPad Pad PadV2
    ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor SpaceToDepth TopKV2
""")

# They hand on their first input, also if it is a shape.
PASSING = _ops("""
    Cast Enter EnsureShape Exit Identity LoopCond NextIteration ReadVariableOp RefEnter RefIdentity RefSwitch Snapshot
    StopGradient Switch _SwitchN
""")

# They work on each element alone, as most of those that keep the shape do.
ELEMENTWISE = _ops("""
    AsString Bucketize ComplexAbs Imag IsFinite IsInf IsNan Real StaticRegexFullMatch StaticRegexReplace StringLength
    StringToHashBucket StringToHashBucketFast StringToHashBucketStrong StringToNumber
""")

BROADCASTING = _ops("""
    Add AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor ClipByValue Complex Div DivNoNan Equal FloorDiv FloorMod Greater
    GreaterEqual Less LessEqual LogicalAnd LogicalOr Maximum Minimum Mod Mul MulNoNan NotEqual Pow RealDiv SelectV2
    SquaredDifference StringJoin Sub TruncateDiv Xdivy Xlog1py Xlogy
""")

SCALING = _ops("Div DivNoNan FloorDiv Mul MulNoNan RealDiv TruncateDiv")

REDUCING = _ops("All Any ArgMax ArgMin EuclideanNorm Max Mean Min Prod Sum")

# Their first input is the shape of their result.
RANDOM = _ops("""
    RandomStandardNormal RandomUniform RandomUniformInt StatelessRandomNormal StatelessRandomNormalV2
    StatelessRandomUniform StatelessRandomUniformV2 StatelessTruncatedNormal TruncatedNormal
""")
