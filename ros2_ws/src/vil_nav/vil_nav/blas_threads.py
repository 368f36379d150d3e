"""The thread limit of the BLAS library in a node or a command."""

from threadpoolctl import ThreadpoolController


def limit_blas_threads() -> None:
    """Use one thread: the matrices are small, and idle OpenBLAS threads busy-wait."""
    ThreadpoolController().select(internal_api="openblas").limit(limits=1)
