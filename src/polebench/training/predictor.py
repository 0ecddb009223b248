"""A trained model: raw inputs in, answers in the targets' units out."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from polebench.schema.arrays import Arrays, Prediction, nest, unnest
from polebench.scm import Decoded
from polebench.training.encoding import Encoder

_PREDICTED_ROWS = 2048


class Predictor(nn.Module):
    """Maps raw inputs (B, I) to a `Decoded`: the value, its valid and gap masks, a confidence.

    `threshold`, if set, is the calibrated confidence below which the answer is ⊥.
    """

    def __init__(
        self, encoder: Encoder, network: nn.Module, threshold: float | None = None
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.network = network
        self.threshold = threshold
        self.eval()

    def forward(self, inputs: Tensor, **side: Tensor) -> Decoded:
        inputs = inputs.double()
        # Validity is decided on the inputs too: a network can turn an infinity into a number.
        readable = inputs.isfinite().all(-1)
        features, drive = self.encoder(torch.where(readable[:, None], inputs, 0.0))
        side = {name: values.float() for name, values in side.items()}
        value, valid, gap, confidence = self.network(features.float(), drive.float(), side)
        valid = valid & readable & value.isfinite().all(-1)
        if confidence is not None:
            if self.threshold is not None:
                valid = valid & (confidence >= self.threshold)
            confidence = torch.where(readable & confidence.isfinite(), confidence, 0.0)
        value = value.double() * self.encoder.target_scale + self.encoder.target_shift
        value = torch.where(valid[:, None], value, torch.nan)
        return Decoded(value, valid, None if gap is None else gap & valid, confidence)

    def predict(
        self, inputs: np.ndarray, side: Mapping[str, np.ndarray] | None = None
    ) -> Prediction:
        """The same for numpy arrays of any length."""
        device = self.encoder.target_scale.device
        parts = []
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)  # A model may draw even in evaluation mode.
            for start in range(0, len(inputs), _PREDICTED_ROWS) or [0]:
                rows = slice(start, start + _PREDICTED_ROWS)
                given = {k: torch.tensor(v[rows], device=device) for k, v in (side or {}).items()}
                parts.append(self(torch.tensor(inputs[rows], device=device), **given))
        fields = zip(Decoded._fields, zip(*parts, strict=True), strict=True)
        return Prediction(
            **{name: torch.cat(part).cpu().numpy() for name, part in fields if part[0] is not None}
        )

    def arrays(self) -> Arrays:
        """What is stored. R3 counts the arrays under `parameter`."""
        trained = {name for name, tensor in self.named_parameters() if tensor.requires_grad}
        state = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        parameters = {name: array for name, array in state.items() if name in trained}
        others = {name: array for name, array in state.items() if name not in trained}
        return nest("parameter", parameters) | nest("buffer", others)

    def restore(self, arrays: Arrays) -> None:
        state = unnest("parameter", arrays) | unnest("buffer", arrays)
        self.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
