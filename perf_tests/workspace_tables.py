"""Times tests of published HistFactory workspaces, beside pyhf and NextStat.

The workspaces are in the folder histfactory of KNODE_REFERENCE_DATA. Every time includes reading
and patching the workspace.
"""

import gzip
import json
import logging
import os
import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from runs import Lines, header, row

Result = Any


class Published:
    """A workspace with its signal, and the result that pyhf is known to give."""

    def __init__(self, name: str) -> None:
        if "KNODE_REFERENCE_DATA" not in os.environ:
            raise ImportError("KNODE_REFERENCE_DATA is not set")
        self.folder = Path(os.environ["KNODE_REFERENCE_DATA"], "histfactory")
        self.stored = json.loads((self.folder / "expected.json").read_text())["workspaces"][name]
        self.mu: float = self.stored["hypotest"]["mu"]

    def by_knode(self, toys: int = 0) -> Result:
        import knode as kn

        patch = self.stored["patch"] and (
            self.folder / self.stored["patch"],
            self.stored["patch_name"],
        )
        return kn.cls(
            kn.histfactory(self.folder / self.stored["workspace"], patch), self.mu, toys=toys
        )

    def patched_text(self) -> str:
        import jsonpatch

        text = gzip.decompress((self.folder / self.stored["workspace"]).read_bytes()).decode()
        if not self.stored["patch"]:
            return text
        patches = json.loads(gzip.decompress((self.folder / self.stored["patch"]).read_bytes()))
        by_name = {each["metadata"]["name"]: each["patch"] for each in patches["patches"]}
        patch = by_name[self.stored["patch_name"]]
        return json.dumps(jsonpatch.apply_patch(json.loads(text), patch, in_place=True))

    def by_nextstat(self, toys: int = 0) -> Result:
        import nextstat

        model = nextstat.HistFactoryModel.from_workspace(self.patched_text())
        if toys:
            return nextstat.hypotest_toys(self.mu, model, n_toys=toys)
        return nextstat.hypotest(self.mu, model)

    def pyhf_model(self) -> tuple[Any, Any]:
        """The data and the model."""
        import pyhf

        workspace = pyhf.Workspace(json.loads(self.patched_text()))
        model = workspace.model()
        return workspace.data(model), model

    def check(self, cls: float) -> None:
        if abs(cls / (known := self.stored["hypotest"]["cls_observed"]) - 1) > 1e-3:
            raise RuntimeError(f"CLs is {cls}, not {known}")


def timed(call: Callable[[], Result], calls: int = 1) -> tuple[float, Result]:
    """The median time in seconds, and the last result."""
    seconds = []
    for _ in range(calls):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def cls_row(name: str) -> str:
    import pyhf

    published = Published(name)
    ours, result = timed(published.by_knode, 9)
    theirs, by_nextstat = timed(published.by_nextstat, 3)
    # pyhf builds a model much faster with NumPy, and tests it much faster with JAX.
    pyhf.set_backend("numpy")
    reading, (data, model) = timed(published.pyhf_model)
    pyhf.set_backend("jax")
    first, by_pyhf = timed(lambda: pyhf.infer.hypotest(published.mu, data, model))
    warm = reading + timed(lambda: pyhf.infer.hypotest(published.mu, data, model))[0]
    for cls in result.observed, by_nextstat, by_pyhf:
        published.check(float(cls))
    times = ours, theirs, reading + first, warm
    return row(name, *(1e3 * seconds for seconds in times), min(theirs, warm) / ours)


def cpu(_: str) -> Lines:
    import knode as kn

    os.environ["JAX_PLATFORMS"] = "cpu"
    logging.getLogger("pyhf").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    kn.configure(progress=False)
    yield header(
        "Workspace", "knode ms", "NextStat ms", "pyhf ms", "pyhf, compiled, ms", "Speed-up"
    )
    yield from map(cls_row, ["sbottom_a", "four_tops", "three_leptons"])


def toys_row(name: str) -> str:
    published, count, few = Published(name), 10_000, 16
    seconds, result = timed(lambda: published.by_knode(count), 3)
    if abs(result.observed - published.stored["hypotest"]["cls_observed"]) > 5 * result.error:
        raise RuntimeError(f"the toys give a CLs of {result.observed} +- {result.error}")
    theirs = 2 * few / timed(lambda: published.by_nextstat(few))[0]
    return row(name, seconds, 2 * count / seconds, result.failed, theirs)


def gpu(_: str) -> Lines:
    import knode as kn

    if kn.info()["backend"] != "Cuda":
        raise ImportError(f"Python imports {kn.__file__}, which is not built for CUDA")
    warnings.simplefilter("ignore")
    kn.configure(progress=False)
    yield header("Workspace", "Seconds", "Toys a second", "Failed", "NextStat's toys a second")
    yield from map(toys_row, ["four_tops", "three_leptons"])
