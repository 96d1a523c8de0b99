"""The results of hypothesis tests and of impacts. They hold only numbers, and can be pickled."""

from ._checks import Numbers
from ._results import ByName, Report, Result


class HypothesisTestResult(Result):
    """The base of the results of `cls`, `limit` and `significance`."""

    def __init__(self, report: Report, group: str) -> None:
        super().__init__(report)
        self._found = found = self._group(f"{group}/")
        #: The names of the parameter of interest and of the test statistic.
        self.poi: str = found["poi"][0]
        self.statistic: str = found["test_statistic"][0]
        #: The parameter's value without a signal, and its best value.
        self.null, self.best = float(found["null"]), float(found["best"])
        #: How many toys each hypothesis had, and how many of all toys have a failed fit.
        self.toys, self.failed = int(found["toys"]), int(found["failed"])
        #: CLs, the upper limit or the significance of the data.
        self.observed = float(found["observed"])


class _SingleTest(HypothesisTestResult):
    def __init__(self, report: Report, group: str) -> None:
        super().__init__(report, group)
        self.observed_statistic = float(self._found["observed_statistic"])
        self.asimov_statistic = float(self._found["asimov_statistic"])
        #: The statistic of each toy without and with the signal, or None if there are no such toys.
        self.null_toys: Numbers | None = self._found.get("null_toys")
        self.signal_toys: Numbers | None = self._found.get("signal_toys")
        #: These are as in a ToyResult, but with a first axis for the null and the signal
        #: hypothesis.
        self.data, self.centers = self._toy_data(group)


class ClsResult(_SingleTest):
    """The result of `cls`."""

    def __init__(self, report: Report) -> None:
        super().__init__(report, "/cls")
        #: The tested value, and the error of the observed CLs from the number of toys.
        self.value, self.error = float(self._found["value"]), float(self._found["error"])
        #: CLs without a signal, at -2, -1, 0, +1 and +2 standard deviations.
        self.expected: Numbers = self._found["expected"]
        #: The probabilities with and without the signal, whose ratio is CLs.
        self.clsb, self.clb = float(self._found["clsb"]), float(self._found["clb"])


class LimitResult(HypothesisTestResult):
    """The result of `limit`. A limit that was not found is NaN, and has a warning."""

    def __init__(self, report: Report) -> None:
        super().__init__(report, "/limit")
        self.level = float(self._found["level"])
        #: The limit without a signal, at -2, -1, 0, +1 and +2 standard deviations.
        self.expected: Numbers = self._found["expected"]
        #: CLs along the parameter: "values", "observed", "error", "expected", "clsb" and "clb".
        self.curve: dict[str, Numbers] = self._group("/limit/curve/")


class SignificanceResult(_SingleTest):
    """The result of `significance`, in standard deviations."""

    def __init__(self, report: Report) -> None:
        super().__init__(report, "/significance")
        self.p_value = float(self._found["p_value"])
        #: The median significance if the parameter has the value `signal`.
        self.expected, self.signal = float(self._found["expected"]), float(self._found["signal"])


class PatchsetResult(Result):
    """The result of `cls` or `limit` for a patchset. Its arrays have a row for each point."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        found = self._group("/patchset/")
        self.poi: str = found["poi"][0]
        self.statistic: str = found["test_statistic"][0]
        #: The tested value for CLs, and the level for limits. The other one is None.
        self.value = float(found["value"]) if "value" in found else None
        self.level = float(found["level"]) if "level" in found else None
        #: The names of the points and of their coordinates, and those coordinates.
        self.names: list[str] = found["names"]
        self.labels: list[str] = found["labels"]
        self.values: Numbers = found["values"]
        #: CLs or the limit. It is NaN if a fit has failed, and a limit is infinite if even the
        #: largest allowed value is not excluded.
        self.observed: Numbers = found["observed"]
        #: The expected result without a signal, at -2, -1, 0, +1 and +2 standard deviations.
        self.expected: Numbers = found["expected"]
        #: How many toys each hypothesis of each point had, and how many of all have a failed fit.
        self.toys, self.failed = int(found["toys"]), int(found["failed"])


class ImpactResult(Result):
    """The result of `impacts`. Its dicts list the nuisance parameters, largest impact first."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        found = self._group("/impacts/")
        self.poi: str = found["poi"][0]
        #: The best value and the error of the parameter of interest.
        self.value, self.error = float(found["poi_value"]), float(found["poi_error"])
        #: The nuisance parameters, with the largest postfit impact first.
        self.names: list[str] = found["names"]

        def by_name(key: str) -> ByName:
            return ByName(zip(self.names, found[key], strict=True))

        self.values, self.errors = by_name("values"), by_name("errors")
        #: (value - center) / sigma and error / sigma, which are NaN without a constraint.
        self.pulls, self.pull_errors = by_name("pulls"), by_name("pull_errors")
        #: How far the parameter of interest moves if a nuisance parameter is held below and above
        #: its best value. The nuisance parameter is moved by its constraint's sigma for `prefit`,
        #: and by its error for `postfit`.
        self.prefit, self.postfit = by_name("prefit"), by_name("postfit")
