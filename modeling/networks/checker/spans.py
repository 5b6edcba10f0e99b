"""Make the tokens of one error stand or fall together, since half of a swap has no fix."""

import numpy as np

_SAME_ERROR_SHARE = 0.3  # of a token's confidence, that its neighbour needs to belong to the same error


def whole_spans(confidence: np.ndarray, guesses: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each token its span's mean confidence, and a B or I label by its place there."""
    types = (guesses + 1) // 2
    is_inside = guesses % 2 == 0
    weaker = np.minimum(confidence[1:], confidence[:-1])
    stronger = np.maximum(confidence[1:], confidence[:-1])
    continues = np.zeros(len(guesses) + 1, np.bool_)
    continues[1:-1] = is_inside[1:] & (types[1:] == types[:-1]) & (weaker >= _SAME_ERROR_SHARE * stronger)
    continues[offsets] = False
    spans = np.cumsum(~continues[:-1]) - 1
    means = np.bincount(spans, confidence) / np.bincount(spans)
    return means[spans].astype(np.float32), 2 * types - 1 + continues[:-1]
