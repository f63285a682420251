"""A pydicom decoder plugin that decompresses the JPEG families with imagecodecs.

The plugin is added to private `Decoder` objects, so pydicom's own decoders are unchanged.
"""

from functools import cache
from typing import Any

from ..._utils.optional_imports import import_optional_dependency


@cache
def get_decoder(transfer_syntax: Any) -> Any:
    """Return a pydicom `Decoder` for a transfer syntax UID."""
    pydicom = import_optional_dependency("pydicom", "images")
    if not is_available(transfer_syntax):
        return pydicom.pixels.get_decoder(transfer_syntax)
    import_optional_dependency("imagecodecs", "images")
    decoder = pydicom.pixels.decoders.base.Decoder(transfer_syntax)
    decoder.add_plugin("imagecodecs", (__name__, decode_frame.__name__))
    return decoder


def is_available(transfer_syntax: Any) -> bool:
    """Return True if the plugin decodes `transfer_syntax`. pydicom requires this name."""
    uid = import_optional_dependency("pydicom.uid", "images")
    return transfer_syntax in (
        *uid.JPEGTransferSyntaxes,
        *uid.JPEGLSTransferSyntaxes,
        *uid.JPEG2000TransferSyntaxes,
    )


def decode_frame(codestream: bytes, runner: Any) -> bytearray:
    """Decode one frame. pydicom then extends the sign and converts YBR_FULL to RGB."""
    uid = import_optional_dependency("pydicom.uid", "images")
    imagecodecs = import_optional_dependency("imagecodecs", "images")
    is_color = runner.samples_per_pixel > 1
    if runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        samples = imagecodecs.jpegls_decode(codestream, planar=False)
    elif runner.transfer_syntax in uid.JPEG2000TransferSyntaxes:
        samples = imagecodecs.jpeg2k_decode(codestream, planar=False, keepcolorspace=True)
    else:
        # Equal color spaces disable libjpeg's conversion: the DICOM header specifies it.
        color_space = "RGB" if is_color else None
        samples = imagecodecs.jpeg_decode(
            codestream, colorspace=color_space, outcolorspace=color_space
        )
    if samples.shape[:2] != (runner.rows, runner.columns):
        raise ValueError(
            f"Rows and Columns are {runner.rows, runner.columns}, but the compressed frame has "
            f"shape {samples.shape}."
        )
    if is_color:
        runner.set_option("planar_configuration", 0)
    return bytearray(samples.astype(runner.pixel_dtype, order="C", copy=False))
