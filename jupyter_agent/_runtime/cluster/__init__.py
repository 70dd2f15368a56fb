"""Model requests and tool calls as tasks on a Dask cluster.

The loop stays in the kernel, and with it the quota, approvals, the store and the cards. A worker
gets one request that is already reserved, or one call, so it has no way to spend more.
"""

import warnings
from typing import Any

from ..._core.errors import ConfigError
from ..._values.literals import is_a


def check_executor(executor: Any) -> None:
    if executor is None:
        return
    if not is_a(executor, "distributed", "Client"):
        raise ConfigError(
            f"executor= cannot be {type(executor).__name__}. Give a dask.distributed.Client."
        )
    if executor._asynchronous:  # its loop is the kernel's, which `run` blocks
        raise ConfigError("executor= needs a Client that was made without asynchronous=True.")
    if executor.status != "running":
        raise ConfigError(f"The Dask client is {executor.status}. Make a new one.")
    if not executor.nthreads():  # an adaptive cluster may yet start some
        warnings.warn("The Dask cluster has no workers, so work will wait for one.", stacklevel=3)
