"""Latent dialogue states: He et al.'s hidden softmax sequence model (HSSM), and the baselines of their paper.

The default departs from the paper in these ways:

- It is trained by exact likelihood. The paper uses contrastive divergence, or mean-field with stochastic approximation.
- Transitions are a general matrix, since a symmetric one cannot tell A-then-B from B-then-A.
- The speaker is observed beside the words, and a state belongs to one speaker.
- Training starts from the best of several LMHMM fits, each with surplus states that are then merged.
- Training also rewards telling a call's order from a jumbled one.
"""
