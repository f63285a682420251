"""Writers of image files, from axial arrays indexed by (superior, posterior, left)."""

import nibabel
import numpy as np
import pydicom
import SimpleITK
from PIL import Image
from pydicom import uid

#: Millimeters between slices, rows and columns, and the LPS position of the first voxel.
SPACING = (3.0, 0.5, 0.75)
ORIGIN = (-11.0, 7.0, 20.0)


def make_volume(shape=(5, 8, 6), seed=0, dtype=np.int16):
    return np.random.default_rng(seed).integers(1, 200, shape).astype(dtype)


def prepare_path(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def make_item(**attributes):
    item = pydicom.Dataset()
    item.update(attributes)
    return item


def store_volume(
    axial, axes=(0, 1, 2), steps=(1, 1, 1), spacing=SPACING, offset=(0, 0, 0), rotation=None
):
    """Return a permuted and flipped array, the LPS vector of each of its axes, and its origin.

    `offset` moves the volume by millimeters along its axes, and `rotation` turns it about ORIGIN.
    """
    directions = np.eye(3)[::-1] if rotation is None else rotation.apply(np.eye(3)[::-1])
    vectors = (directions * np.array(spacing)[:, None])[list(axes)]
    stored = axial.transpose(axes)
    origin = ORIGIN + offset @ directions
    origin += (np.subtract(stored.shape, 1) * np.less(steps, 0)) @ vectors
    stored = stored[:: steps[0], :: steps[1], :: steps[2]]
    return np.ascontiguousarray(stored), vectors * np.array(steps)[:, None], origin


def write_raster(path, pixels):
    Image.fromarray(pixels.astype(np.uint8)).save(prepare_path(path))
    return path


def write_nifti(path, axial, **storage):
    stored, vectors, origin = store_volume(axial, **storage)
    affine = np.eye(4)
    affine[:3] = np.column_stack([*vectors[::-1], origin]) * [[-1], [-1], [1]]
    nibabel.save(nibabel.Nifti1Image(stored.T, affine), prepare_path(path))
    return path


def write_itk(path, axial, **storage):
    stored, vectors, origin = store_volume(axial, **storage)
    spacing = np.linalg.norm(vectors[::-1], axis=1)
    image = SimpleITK.GetImageFromArray(stored)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((vectors[::-1].T / spacing).ravel().tolist())
    image.SetOrigin(origin.tolist())
    SimpleITK.WriteImage(image, prepare_path(path))
    return path


def make_dataset(pixels, photometric="MONOCHROME2", bits=None, **attributes):
    dataset = make_item(SOPClassUID=uid.MRImageStorage)
    dataset.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    dataset.update(attributes)
    return dataset


def save_dataset(path, dataset):
    dataset.save_as(prepare_path(path), enforce_file_format=True)
    return path


def write_dicom(path, pixels, **attributes):
    return save_dataset(path, make_dataset(pixels, **attributes))


def describe_frames(axial, **storage):
    """Return the stored frames, their positions, and their orientation and pixel spacing."""
    stored, vectors, origin = store_volume(axial, **storage)
    spacing = np.linalg.norm(vectors[1:], axis=1)
    cosines = (vectors[1:] / spacing[:, None])[::-1].ravel().tolist()
    positions = [(origin + index * vectors[0]).tolist() for index in range(len(stored))]
    return stored, positions, cosines, spacing.tolist()


def write_series(directory, axial, attributes=None, prefix="IM", shuffle=True, **storage):
    """Write one file per slice. With `shuffle`, names and instance numbers are in random order."""
    stored, positions, cosines, spacing = describe_frames(axial, **storage)
    common = {"SeriesInstanceUID": uid.generate_uid(), "InstanceNumber": None} | (attributes or {})
    numbers = np.random.default_rng(1).permutation(len(stored)) if shuffle else range(len(stored))
    for number, pixels, position in zip(numbers, stored, positions, strict=True):
        write_dicom(
            directory / f"{prefix}{number + 1}",
            pixels,
            ImagePositionPatient=position,
            ImageOrientationPatient=cosines,
            PixelSpacing=spacing,
            **common | {"InstanceNumber": common["InstanceNumber"] or int(number) + 1},
        )
    return directory


def make_multiframe(axial, frame_indices=None, **storage):
    """Return an enhanced data set with the chosen frames; by default, all in random order."""
    stored, positions, cosines, spacing = describe_frames(axial, **storage)
    if frame_indices is None:
        frame_indices = np.random.default_rng(1).permutation(len(stored))
    shared = make_item(
        PlaneOrientationSequence=[make_item(ImageOrientationPatient=cosines)],
        PixelMeasuresSequence=[make_item(PixelSpacing=spacing)],
    )
    return make_dataset(
        stored[frame_indices],
        SOPClassUID=uid.EnhancedMRImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=[
            make_item(PlanePositionSequence=[make_item(ImagePositionPatient=positions[index])])
            for index in frame_indices
        ],
    )


def write_multiframe(path, axial, **storage):
    return save_dataset(path, make_multiframe(axial, **storage))


def write_nrrd(path, voxels, *fields):
    """Write `voxels`, whose last axis is the fastest, with only the given header fields."""
    sizes = " ".join(map(str, voxels.shape[::-1]))
    header = f"NRRD0004\ntype: {voxels.dtype}\ndimension: {voxels.ndim}\nsizes: {sizes}\n"
    lines = ["endian: little", "encoding: raw", *fields, "", ""]
    prepare_path(path).write_bytes((header + "\n".join(lines)).encode() + voxels.tobytes())
    return path
