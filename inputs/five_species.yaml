# An extended unbinned fit of five species in three observables, in the style of B -> eta' K.
# five_species.h5 holds 20,000 synthetic events, generated from this model by RooFit 6.38.
version: 1
inputs:
  mes: five_species.h5:/mes          # GeV
  delta_e: five_species.h5:/delta_e  # GeV
  fisher: five_species.h5:/fisher
parameters:
  n_sig: {value: 2000, min: 0, max: 40000}
  n_peak: {value: 2000, min: 0, max: 40000}
  n_bb: {value: 3000, min: 0, max: 40000}
  n_comb: {value: 3000, min: 0, max: 40000}
  n_qq: {value: 9000, min: 0, max: 40000}
  sig_mes_mean: {value: 5.28, min: 5.27, max: 5.288}
  sig_mes_sigma: {value: 0.003, min: 0.001, max: 0.008}
  sig_de_mean: {value: 0.005, min: -0.04, max: 0.04}
  sig_de_sigma: {value: 0.025, min: 0.005, max: 0.06}
  sig_f_mean: {value: -0.5, min: -2, max: 2}
  sig_f_sigma: {value: 0.7, min: 0.2, max: 2}
  peak_de_mean: {value: -0.1, min: -0.19, max: -0.05}
  peak_de_sigma: {value: 0.035, min: 0.01, max: 0.1}
  bb_argus_c: {value: -60, min: -200, max: -1}
  bb_de_a1: {value: -2, min: -4.9, max: 4.9}
  qq_argus_c: {value: -18, min: -100, max: -1}
  qq_de_a1: {value: -0.5, min: -4.9, max: 4.9}
  qq_f_mean: {value: 0.5, min: -2, max: 2}
  qq_f_sigma: {value: 0.8, min: 0.2, max: 2}
  argus_m0: {value: 5.29, fixed: true}
nodes:
  nll:
    op: unbinned_nll
    observables:
      mes: {range: [5.25, 5.29], label: '$m_{ES}$', unit: GeV}
      delta_e: {range: [-0.2, 0.2], label: '$\Delta E$', unit: GeV}
      fisher: {range: [-4, 4], label: Fisher discriminant}
    species:
      - name: Signal
        yield: n_sig
        factors:
          - {pdf: gauss, of: mes, mean: sig_mes_mean, sigma: sig_mes_sigma}
          - {pdf: gauss, of: delta_e, mean: sig_de_mean, sigma: sig_de_sigma}
          - {pdf: gauss, of: fisher, mean: sig_f_mean, sigma: sig_f_sigma}
      - name: Peaking
        yield: n_peak
        factors:
          - {pdf: gauss, of: mes, mean: 5.277, sigma: 0.0045}
          - {pdf: gauss, of: delta_e, mean: peak_de_mean, sigma: peak_de_sigma}
          - {pdf: gauss, of: fisher, mean: -0.4, sigma: 0.8}
      - name: '$B\bar{B}$'
        yield: n_bb
        factors:
          - {pdf: argus, of: mes, endpoint: argus_m0, slope: bb_argus_c}
          - {pdf: polynomial, of: delta_e, coefficients: [bb_de_a1]}
          - {pdf: polynomial, of: fisher, coefficients: [-0.4, 0.05]}
      - name: Combinatorial
        yield: n_comb
        factors:
          - {pdf: argus, of: mes, endpoint: argus_m0, slope: -8}
          - {pdf: polynomial, of: delta_e, coefficients: [2, 8]}
          - {pdf: polynomial, of: fisher, coefficients: [0.2]}
      - name: '$q\bar{q}$'
        yield: n_qq
        factors:
          - {pdf: argus, of: mes, endpoint: argus_m0, slope: qq_argus_c}
          - {pdf: polynomial, of: delta_e, coefficients: [qq_de_a1]}
          - {pdf: gauss, of: fisher, mean: qq_f_mean, sigma: qq_f_sigma}
minimize: nll
