"""The small encoder: a CNN that learns the vectors of a large pretrained sentence encoder, and serves in its place."""
