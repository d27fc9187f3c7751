"""Weights files for tests, made from the shipped ones."""

from blockfactory.skills.learned.registry import learned_primitives
from blockfactory.skills.learned.weights import weights_file
from support.recipes import write


def own_weights(path, primitive="flip", nudge=0.01):
    """They work as well as the shipped ones, and move the hand a little differently."""
    *hidden, (matrix, bias) = learned_primitives()[primitive].shipped().layers
    return write(path, weights_file(primitive, (*hidden, (matrix, bias + nudge)), {}))
