"""Tables and histograms as other libraries give them."""

import numpy as np
import pytest
from common import peak_events, peak_model
from numpy.testing import assert_allclose, assert_array_equal

import knode as kn

EVENTS = peak_events()


def check_table(table):
    model, passes = peak_model(), EVENTS["pt"] > 25
    expected = float(kn.unbinned_nll(model, EVENTS["mass"][passes]))
    assert float(kn.unbinned_nll(model, table, where="pt > 25")) == pytest.approx(
        expected, rel=1e-7
    )


def test_dicts_and_records():
    check_table({name: column.tolist() for name, column in EVENTS.items()})
    check_table(np.rec.fromarrays(EVENTS.values(), dtype=[(name, ">f4") for name in EVENTS]))
    with pytest.raises(kn.InputError, match="no column 'mass'.*did you mean 'Mass'"):
        kn.unbinned_nll(peak_model(), {"Mass": EVENTS["mass"]})


def test_data_frames():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(EVENTS | {"note": "text"}, index=np.arange(1500)[::-1])
    check_table(frame)
    check_table(frame.convert_dtypes())
    product = frame["pt"] * kn.Parameter("p", 2)
    assert_array_equal(kn.evaluate(product), 2 * EVENTS["pt"])
    with pytest.raises(kn.InputError, match="column 'note'"):
        kn.unbinned_nll(peak_model(), frame, weights="note")


@pytest.mark.parametrize("make", ["mktree", "mkrntuple"])
def test_what_uproot_returns(make, tmp_path):
    uproot, awkward = pytest.importorskip("uproot"), pytest.importorskip("awkward")
    hits = awkward.unflatten(np.ones(1500), np.tile([0, 2], 750))
    with uproot.recreate(tmp_path / "a.root") as file:
        getattr(file, make)("events", EVENTS | {"hits": hits})
    with uproot.open(f"{tmp_path}/a.root:events") as tree:
        check_table(tree)
        check_table(tree.arrays())
        for library in "np", "pd":
            check_table(tree.arrays(["mass", "pt"], library=library))
        assert_array_equal(kn.asarray(tree["pt"]), EVENTS["pt"])
        with pytest.raises(kn.InputError, match="column 'hits'.*a list for each event"):
            kn.unbinned_nll(peak_model(), tree.arrays(), weights="hits")
    with (
        uproot.open(tmp_path / "a.root") as file,
        pytest.raises(kn.InputError, match=r"one of its trees, as in file\['events'\]"),
    ):
        kn.unbinned_nll(peak_model(), file)
    with pytest.raises(kn.InputError, match="a.root' is a name, not a table"):
        kn.unbinned_nll(peak_model(), tmp_path / "a.root")
    with pytest.raises(kn.InputError, match="'a.root' is a name, not a table"):
        kn.unbinned_nll(peak_model(), EVENTS, sample="a.root")


def test_histograms(tmp_path):
    hist, uproot = pytest.importorskip("hist"), pytest.importorskip("uproot")
    boost = pytest.importorskip("boost_histogram")
    counts, edges = np.histogram(EVENTS["mass"], 8, (1, 9))
    named = hist.Hist.new.Reg(8, 1, 9, label="mass").Double().fill(EVENTS["mass"])
    with uproot.recreate(tmp_path / "a.root") as file:
        file["h"] = named
    plain = boost.Histogram(boost.axis.Regular(8, 1, 9)).fill(EVENTS["mass"])
    n = kn.Parameter("n", 100)
    for histogram in named, plain, uproot.open(f"{tmp_path}/a.root:h"):
        result = kn.fit(kn.poisson(n * np.ones(8), histogram))
        assert result.values["n"] == pytest.approx(counts.mean(), abs=0.01)
        assert_allclose(result.datasets["/binned/poisson/edges"], edges)
        assert_allclose(kn.bin_centers(histogram.axes[0]), edges[1:] - 0.5)


def test_a_weighted_histogram_brings_its_variances():
    hist = pytest.importorskip("hist")
    histogram = hist.Hist.new.Reg(2, 0, 2).Weight().fill([0.5, 0.5, 1.5], weight=[1, 2, 4])
    model = kn.Parameter("n", 1) * np.ones(2)
    assert float(kn.chi2(model, histogram)) == pytest.approx(2**2 / 5 + 3**2 / 16)
    with pytest.warns(kn.ResultWarning, match="sums of weights"):
        cost = kn.poisson(model, histogram)
    own = kn.histogram([0.5, 0.5, 1.5], [0, 1, 2], weights=[1, 2, 4])
    for result in kn.fit(cost), kn.fit(kn.poisson(model, own)):
        assert result.datasets["/binned/poisson/counts"] == 0
        assert_array_equal(result.datasets["/binned/poisson/variance"], [5, 16])


def test_the_pair_of_numpys_histogram():
    counts, edges = pair = np.histogram(EVENTS["mass"], 8)
    result = kn.fit(kn.poisson(kn.Parameter("n", 100) * np.ones(8), pair))
    assert result.values["n"] == pytest.approx(counts.mean(), abs=0.01)
    assert_array_equal(result.datasets["/binned/poisson/edges"], edges)


def test_refresh_reads_a_table_again():
    model = peak_model()
    for table in dict(EVENTS), pytest.importorskip("pandas").DataFrame(EVENTS):
        cost = kn.unbinned_nll(model, table)
        f = kn.Objective(cost)
        table["mass"] = EVENTS["mass"] / 2
        kn.refresh(cost)
        assert float(cost) == float(kn.unbinned_nll(model, EVENTS["mass"] / 2))
        with pytest.raises(kn.InputError, match="new Objective"):
            f(f.start)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.ones(3, complex), "complex"),
        (["a", "b"], "expected numbers"),
        ([[1, 2], [3]], "equal length"),
        (np.ma.masked_array([1, 2], [0, 1]), "masked"),
        (None, "None"),
        (np.ones((1,) * 9), "axes"),
    ],
)
def test_what_is_no_array_is_refused(given, cause):
    with pytest.raises(kn.InputError, match=cause):
        kn.asarray(given)


def test_sums_of_weights_without_variances_get_a_warning():
    hist = pytest.importorskip("hist")
    expected = kn.Parameter("n", 1) * np.ones(2)
    pair = np.histogram([0.5, 1.5], [0, 1, 2], weights=[0.3, 2])
    histogram = hist.Hist.new.Reg(2, 0, 2).Double().fill([0.5, 1.5], weight=[0.3, 2])
    for statistic, options in (kn.poisson, {}), (kn.chi2, {"variance": "pearson"}):
        for data in pair, histogram:
            with pytest.warns(kn.ResultWarning, match="sums of weights"):
                statistic(expected, data, **options)
