"""A dense adjacency matrix that `numpy.save` wrote."""

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.arrays import read_npy
from graphssl.data.readers.graph_files.opening import graph_name, is_one_file
from graphssl.data.readers.objects.matrices import read_matrices


def read_dense_matrix(archive: Archive, file: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset | None:
    """Read a square matrix. One of another shape, or with other files beside it, may well be features."""
    if not is_one_file(archive):
        return None
    matrix = read_npy(archive, file)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        return None
    return read_matrices([matrix], reading, graph_name(file))
