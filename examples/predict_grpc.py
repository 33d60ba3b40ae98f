"""Call a prediction service over real gRPC, with dynmsg's classes as the serializers and no generated code.

    python examples/predict_grpc.py

The server and the client both run here, on loopback. It needs the extras `proto` and `numpy`.
"""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc  # type: ignore[import-untyped, unused-ignore]
from numpy.typing import ArrayLike, NDArray

import dynmsg
from dynmsg.tf import from_numpy, to_numpy

# The bundled schema supplies the file that predict.proto imports.
SCHEMA = dynmsg.load(Path(__file__).with_name("predict.proto"), dynmsg.bundled("tensorflow"))
PredictRequest: Any = SCHEMA["demo.serving.PredictRequest"]
PredictResponse: Any = SCHEMA["demo.serving.PredictResponse"]
SERVICE = "demo.serving.Predictor"


def half_plus_two(request: Any, context: Any) -> Any:
    """Answer a PredictRequest for the one model there is: y = x / 2 + 2."""
    if request.model != "half_plus_two":
        context.abort(grpc.StatusCode.NOT_FOUND, f"there is no model {request.model!r}")
    try:
        y = to_numpy(request.inputs["x"]) / 2 + 2
    except (dynmsg.Error, TypeError) as error:
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        raise
    return PredictResponse(outputs={"y": from_numpy(y, schema=SCHEMA)})


@contextmanager
def serving() -> Iterator[str]:
    """Serve on a free port, and give the address."""
    handler = grpc.unary_unary_rpc_method_handler(
        half_plus_two, request_deserializer=PredictRequest.parseFrom, response_serializer=PredictResponse.toByteArray
    )
    server = grpc.server(ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler(SERVICE, {"Predict": handler})])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(grace=None).wait()


def predict(address: str, model: str, **inputs: ArrayLike) -> dict[str, NDArray[Any]]:
    tensors = {name: from_numpy(array, schema=SCHEMA) for name, array in inputs.items()}
    with grpc.insecure_channel(address, options=[("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.unary_unary(
            f"/{SERVICE}/Predict",
            request_serializer=PredictRequest.toByteArray,
            response_deserializer=PredictResponse.parseFrom,
        )
        response = call(PredictRequest(model=model, inputs=tensors), timeout=30)
    return {name: to_numpy(tensor) for name, tensor in response.outputs.items()}


def main() -> None:
    x = [[1.0, 2.0, 5.0]]
    with serving() as address:
        print(f"x = {x}")
        print(f"y = {predict(address, 'half_plus_two', x=x)['y'].tolist()}")


if __name__ == "__main__":
    main()
