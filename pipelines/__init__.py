"""From documents to labelled rows: plain stage functions, and the Beam graph that wires them."""
