# Fits the Z peak in the branch `mass` of dimuon.root, and draws it.
import matplotlib.pyplot as plt
import uproot

import knode as kn

events = uproot.open("dimuon.root:events")
mass = kn.Observable("mass", 60, 120, label=r"$m_{\mu\mu}$", unit="GeV")
mean, slope = kn.Parameter("z_mean", 91, min=85, max=95), kn.Parameter("bkg_slope", -0.03)
sigma, alpha = kn.Parameter("core_sigma", 1.5, min=0.3), kn.Parameter("cb_alpha", 1.5, min=0.3)
core = kn.Parameter("n_core", 6000, min=0) * kn.pdf.crystal_ball(mass, mean, sigma, alpha, n=2)
wide_sigma = kn.Parameter("wide_sigma", 4, min=3)
wide = kn.Parameter("n_wide", 2500, min=0) * kn.pdf.gauss(mass, mean, wide_sigma)
background = kn.Parameter("n_bkg", 2000, min=0) * kn.pdf.exponential(mass, slope)
model = core.named("Core") + wide.named("Wide part") + background.named("Background")

result = kn.fit(kn.unbinned_nll(model, events, bins=60), minos=["z_mean", "n_core"])
print(result)
kn.plot.fit(result)
plt.savefig("z_peak.pdf")
