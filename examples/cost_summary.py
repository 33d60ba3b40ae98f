"""Sum a CostGraphDef's compute time and new output memory by device, and list its largest outputs.

    python examples/cost_summary.py [FILE]

FILE is a RunMetadata with a cost graph, as `Session.run` fills it. Without it, a small graph is built here.
"""

from __future__ import annotations

import sys
from collections import Counter

import dynmsg
from dynmsg.tf import CostGraphDef, DataType, RunMetadata

OWN_MEMORY = -1  # As `alias_input_port`: the output does not reuse an input's buffer.


def output(rows: int, columns: int, alias: int = OWN_MEMORY) -> CostGraphDef.Node.OutputInfo:
    info = CostGraphDef.Node.OutputInfo.newBuilder().setDtype(DataType.DT_FLOAT).setSize(4 * rows * columns)
    for size in (rows, columns):
        info.getShapeBuilder().addDimBuilder().setSize(size)
    return info.setAliasInputPort(alias).build()


def sample() -> CostGraphDef:
    graph = CostGraphDef.newBuilder()
    for name, device, microseconds, info in [
        ("images", "CPU:0", 120, output(32, 784)),
        ("dense", "GPU:0", 450, output(32, 256)),
        ("relu", "GPU:0", 30, output(32, 256, alias=0)),
    ]:
        graph.addNodeBuilder().setName(name).setDevice(device).setComputeCost(microseconds).addOutputInfo(info)
    return graph.build()


def summarize(graph: CostGraphDef) -> None:
    time: Counter[str] = Counter()
    memory: Counter[str] = Counter()
    outputs = []
    for node in graph.node:
        time[node.device] += node.compute_cost
        for port, info in enumerate(node.output_info):
            if info.alias_input_port == OWN_MEMORY:
                memory[node.device] += info.size
                outputs.append((f"{node.name}:{port}", info))
    for device, microseconds in time.most_common():
        print(f"{device or 'no device'}: {microseconds} us, {memory[device]} bytes")
    print("largest outputs:")
    for name, info in sorted(outputs, key=lambda pair: -pair[1].size)[:5]:
        print(f"  {name} {info.getDtype().name} {[dim.size for dim in info.shape.dim]} {info.size} bytes")


if __name__ == "__main__":
    summarize(dynmsg.read(sys.argv[1], RunMetadata).cost_graph if len(sys.argv) > 1 else sample())
