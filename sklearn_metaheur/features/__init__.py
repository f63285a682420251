"""Fractional Fourier transforms, and transformers from images to features."""

from ._amfm import AMFMTransformer
from ._frfe import FRFEMapTransformer
from ._frft import frft, frft2
from ._intensity import IntensityGradientTransformer
from ._multiscale import MultiScaleTransformer
from ._texture import GLCMGLRLTransformer
from ._wavelet import WaveletTransformer

__all__ = [
    "AMFMTransformer",
    "FRFEMapTransformer",
    "GLCMGLRLTransformer",
    "IntensityGradientTransformer",
    "MultiScaleTransformer",
    "WaveletTransformer",
    "frft",
    "frft2",
]
