"""A stored model as ONNX."""

import contextlib
import json
import logging
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from polebench.errors import InputError, describe, import_extra
from polebench.models.loading import open_model
from polebench.neural.predictor import Predictor
from polebench.store.files import write_whole
from polebench.store.folder import RunFolder, slug

OUTPUTS = ("value", "valid", "gap")


class _Exported(nn.Module):
    """The same three outputs for every method; the gap mask is false where there is no gap band."""

    def __init__(self, model: Predictor) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        value, valid, gap, _ = self.model(inputs)
        return value.float(), valid, valid & ~valid if gap is None else gap


def export_onnx(
    folder: RunFolder, method: object, variant: str | None, seed: int | None, out: Path | None
) -> Path:
    """Write the model, and return its path. `out` is a folder, or a file that ends in `.onnx`."""
    model, row, seed = open_model(folder, method, variant, seed)
    if row.inference_side:
        raise InputError(
            f"{row.label} needs {', '.join(row.inference_side)} at inference, so it cannot take "
            "raw inputs alone; load it in Python with polebench.load_model"
        )
    if not isinstance(model, Predictor):
        raise InputError(f"{row.label} is no network, so it has no ONNX form; use load_model")
    task = folder.plan().task
    details = {k: v for k, v in task.details.items() if not isinstance(v, dict)}
    about = {"task": task.name, "method": row.label, "seed": seed, **details}
    name = f"{slug(row.label)}-seed-{seed}.onnx"
    if out is None:
        out = folder.path(f"export/{name}")
    elif out.suffix.lower() != ".onnx":
        out = out / name
    write_whole(out, as_onnx(model, about))
    return out


def as_onnx(model: Predictor, about: Mapping[str, object]) -> bytes:
    for module in ("onnx", "onnxscript"):
        import_extra(module, "onnx", "Exporting")
    try:
        with _quiet():
            program = torch.onnx.export(
                _Exported(model).eval(),
                (torch.zeros(3, model.encoder.inputs),),
                input_names=["inputs"],
                output_names=list(OUTPUTS),
                dynamic_shapes=({0: "batch"},),
                dynamo=True,
                verbose=False,
                # The optimizer takes x + ε for x where ε is tiny, which is the point of some heads.
                optimize=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(
            f"torch cannot export this model: {describe(error.__cause__ or error)}"
        ) from error
    assert program is not None
    # The exporter lets a value inside the graph keep a name that it has given to an output.
    inner = (value for node in program.model.graph.all_nodes() for value in node.outputs)
    for index, value in enumerate(inner):
        if value.name in OUTPUTS and not value.is_graph_output():
            value.name = f"inner_{index}"
    proto = program.model_proto
    # The exporter notes each node's stack trace, with this machine's paths.
    graph = proto.graph
    nodes = [*graph.node, *(node for function in proto.functions for node in function.node)]
    for part in (graph, *nodes, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
        part.doc_string = ""
    proto.metadata_props.add(key="polebench", value=json.dumps(about))
    return proto.SerializeToString()


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own internals, and of optional packages that we do not use."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
