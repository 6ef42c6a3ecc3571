"""NumPy archives. Nothing is unpickled."""

import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from distpml.errors import InputError
from distpml.readers.damage import check_archive, reading
from distpml.readers.variables import variables_table
from distpml.tables.limits import check_shape
from distpml.tables.request import Request
from distpml.tables.table import Table

_CSR_PARTS = ("data", "indices", "indptr", "shape")


def read(path: Path, request: Request) -> Iterator[Table]:
    with reading(path, "an .npz archive"), zipfile.ZipFile(path) as archive:
        check_archive(path, archive)
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        variables = {member.filename[:-4]: _array(path, archive, member) for member in members}
        if str(variables.get("format")) in ("csr", "b'csr'"):  # as scipy.sparse.save_npz writes it
            variables = {f"X_{part}": variables[part] for part in _CSR_PARTS}
        for name in [name.removesuffix("_indptr") for name in variables if name.endswith("_indptr")]:
            variables[name] = _csr(path, name, variables)
    yield variables_table(str(path), variables, request, matlab=False)


def _array(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    place = f"{path}, array {member.filename[:-4]!r}"
    with archive.open(member) as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        shape, _, dtype = (
            np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        )(file)
        if dtype.hasobject:
            raise InputError(
                f"{place}: holds pickled Python objects, which are never loaded because they can run code. "
                "Save it as numbers or text, with astype(float) or astype(str)."
            )
        if len(shape) > 1:
            check_shape(place, max(shape), math.prod(shape) // max(1, *shape))
        if math.prod(shape) * max(1, dtype.itemsize) > member.file_size:
            raise InputError(
                f"{place}: declares the shape {shape} but is truncated. Save or copy the file again."
            )
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _csr(path: Path, name: str, variables: dict[str, Any]) -> sparse.csr_array:
    if lacking := [f"{name}_{part}" for part in _CSR_PARTS if f"{name}_{part}" not in variables]:
        raise InputError(
            f"{path}: the sparse matrix {name!r} lacks {', '.join(lacking)}. Save all four parts."
        )
    values, indices, ends, shape = (variables.pop(f"{name}_{part}") for part in _CSR_PARTS)
    check_shape(f"{path}, array {name!r}", *shape, dense=False)
    matrix = sparse.csr_array((values, indices, ends), shape=tuple(shape))
    matrix.check_format(full_check=True)
    if (np.diff(matrix.indptr) < 0).any():
        raise ValueError(f"{name}_indptr falls")
    return matrix
