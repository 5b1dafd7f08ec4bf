"""Make the package's mnist.npz and mnist_grey.npz from the four gzipped MNIST idx files."""

import argparse
import gzip
import hashlib
from pathlib import Path

import numpy as np

from rbm_core import datasets

SHIPPED = Path(__file__).parents[1] / "rbm_core" / "datasets"
THRESHOLD = 128
SPLITS = [("train", "train", 50), ("test", "t10k", 10)]  # name, prefix, grey images of each digit
PUBLISHED_MD5 = {
    "train-images-idx3-ubyte": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte": "27ae3e4e09519cfbb04c329615203637",
}


def read_published(folder: Path, name: str) -> np.ndarray:
    """Return a file's array, once the file is known to be the published one."""
    path = folder / f"{name}.gz"
    content = gzip.decompress(path.read_bytes())
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != PUBLISHED_MD5[name]:
        raise SystemExit(f"{path} does not unpack to the published file: download it again.")
    return datasets.read(path).values


def main() -> None:
    """Write all images as packed bits with their labels, and the first of each digit in grey."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train-images-idx3-ubyte.gz and the rest")
    folder = parser.parse_args().folder
    binary, grey = {}, {}
    for split, prefix, count in SPLITS:
        images = read_published(folder, f"{prefix}-images-idx3-ubyte").reshape(-1, 28 * 28)
        labels = read_published(folder, f"{prefix}-labels-idx1-ubyte")
        binary[f"{split}_images"] = np.packbits(images >= THRESHOLD, axis=1)
        binary[f"{split}_labels"] = labels
        rows = [np.flatnonzero(labels == digit)[:count] for digit in range(10)]
        grey[f"{split}_images"] = images[np.sort(np.concatenate(rows))]
    np.savez_compressed(SHIPPED / "mnist.npz", allow_pickle=False, **binary)
    np.savez_compressed(SHIPPED / "mnist_grey.npz", allow_pickle=False, **grey)


if __name__ == "__main__":
    main()
