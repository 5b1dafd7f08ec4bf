"""Grey-level images: a few digits, which ship with the package, and faces, which may not."""

import hashlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_SITE = "https://cs.nyu.edu/~roweis/data/"


@dataclass(frozen=True)
class _Faces:
    file: str
    variable: str  # holds one image in each column
    shape: tuple[int, int]
    column_major: bool
    sha256: str  # of the pixels: copies of a file differ in how MATLAB saved them


_OLIVETTI = _Faces(
    "olivettifaces.mat",
    "faces",
    (64, 64),
    True,
    "a3f75007cc103363b61a63e06bec8ea4846407682ef6e7c9ae1eb9c1bd0e8a00",
)
_FREY = _Faces(
    "frey_rawface.mat",
    "ff",
    (28, 20),
    False,
    "2438ba4f0d2a6bd8bac43de756141eaa33c8d248dd613d464bdb1210d9b7af78",
)


def mnist_grey() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return 500 training and 100 test digits in grey levels: shapes (500, 784) and (100, 784).

    They are the first 50 and 10 of each digit in MNIST; see :func:`mnist` for its credit.
    """
    with np.load(Path(__file__).with_name("mnist_grey.npz")) as archive:
        return archive["train_images"], archive["test_images"]


def olivetti_faces(download: bool = False) -> NDArray[np.uint8]:
    """Return ten 64 × 64 photographs of each of 40 people, in order: shape (400, 4096).

    The images are from AT&T Laboratories Cambridge (Samaria & Harter 1994), cropped by Sam Roweis.
    They come with no licence, so they are not shipped. ``olivettifaces.mat`` is read from the
    folder that the environment variable ``RBM_CORE_DATA`` names, by default ``~/.cache/rbm-core``.
    If it is absent, ``download=True`` fetches it from Sam Roweis's page into that folder.
    """
    return _load(_OLIVETTI, download)


def frey_faces(download: bool = False) -> NDArray[np.uint8]:
    """Return video frames of Brendan Frey's face, 28 high and 20 wide: shape (1965, 560).

    The file is ``frey_rawface.mat``, found or, with ``download``, fetched as for
    :func:`olivetti_faces`.
    """
    return _load(_FREY, download)


def _load(faces: _Faces, download: bool) -> NDArray[np.uint8]:
    folder = Path(os.environ.get("RBM_CORE_DATA") or "~/.cache/rbm-core").expanduser()
    path, url = folder / faces.file, _SITE + faces.file
    if path.exists():
        return _read(faces, path, f"{path} (remove it and fetch it again)")
    if not download:
        raise FileNotFoundError(
            f"{path} does not exist. Pass download=True to fetch it from {url}, or set "
            "RBM_CORE_DATA to a folder that holds it."
        )
    try:
        import pooch
    except ImportError:
        raise ImportError("Downloading needs pooch: pip install pooch") from None
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:  # only a checked file gets the name
        fetched = Path(scratch) / faces.file
        pooch.HTTPDownloader()(url, str(fetched), None)
        images = _read(faces, fetched, url)
        fetched.replace(path)
    return images


def _read(faces: _Faces, path: Path, source: str) -> NDArray[np.uint8]:
    from scipy.io import loadmat

    with path.open("rb") as file:
        try:
            columns = loadmat(file)[faces.variable]
            pictures = columns.T.reshape(-1, *faces.shape).astype(np.uint8)
        except Exception as error:  # SciPy's reader fails in many ways on a damaged file
            raise ValueError(f"{source} is not the file {faces.file}: {error!r}") from error
    images = (pictures.swapaxes(1, 2) if faces.column_major else pictures).reshape(
        len(pictures), -1
    )
    if hashlib.sha256(images.tobytes()).hexdigest() != faces.sha256:
        raise ValueError(f"{source} does not hold the published images.")
    return images
