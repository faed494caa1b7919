"""What transformers computes, and how far other logits are from it."""

import gguf
import numpy as np
import torch
from convert import gguf_views, load_f32


def load_dequantized(folder, path):
    """The folder's model in f32, holding the values that gguf-py reads from the file."""
    model = load_f32(folder)
    stored = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    for name, _, view in gguf_views(model):
        values = gguf.dequantize(stored[name].data, stored[name].tensor_type)
        view.copy_(torch.tensor(values).reshape(view.shape))
    return model


@torch.no_grad()
def logits(model, tokens):
    return model(torch.tensor([tokens])).logits[0].float().numpy()


def logit_errors(actual, expected):
    """The relative L2 error of each row, with each row's mean subtracted."""
    assert actual.shape == expected.shape
    actual, expected = (rows - rows.mean(axis=1, keepdims=True) for rows in (actual, expected))
    return np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1)


def kl_divergences(actual, expected):
    """For each row, in nats."""
    assert actual.shape == expected.shape
    log_q, log_p = (torch.from_numpy(rows).double().log_softmax(1) for rows in (actual, expected))
    return (log_p.exp() * (log_p - log_q)).sum(1).numpy()
