#include "release.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/io/detail/yaml.hpp>
#include <knode/io/input_file.hpp>

#include <algorithm>
#include <cmath>

namespace knode::dayabay {
namespace {

namespace fs = std::filesystem;
using detail::require;
using detail::text;

constexpr const char* info_file = "dataset_info.yaml";

fs::path find_release(const fs::path& given) {
  std::error_code ignored;
  for (const char* inner : {"", "hdf5", "data/hdf5", "dayabay_data_official/data/hdf5"}) {
    if (fs::exists(given / inner / info_file, ignored)) return given / inner;
  }
  throw InputError(text(given.string(), ": it holds no ", info_file,
                        " of Daya Bay's release; scripts/dayabay-data downloads that"));
}

// Returns a field of a table, whose numbers must all be finite.
HostArray column(const fs::path& file, const std::string& table, const std::string& field) {
  const std::string path = text('/', table, '/', field);
  HostArray values = io::read_dataset(file, path);
  const auto bad =
      std::ranges::find_if_not(values.values(), [](double x) { return std::isfinite(x); });
  require(bad == values.values().end(), file.string(), ":", path, ": row ",
          bad - values.values().begin(), " is not finite");
  return values;
}

bool are_close(std::span<const double> a, std::span<const double> b) {
  return std::ranges::equal(a, b, [](double x, double y) { return std::abs(x - y) < 1e-9; });
}

// Only names and numbers in ASCII are read from the file, so a warning about its encoding is
// ignored.
std::string text_of(const fs::path& file) {
  std::vector<std::string> ignored;
  return io::detail::read_job_text(file, ignored);
}

}  // namespace

bool is_live(Index detector, Index period) {
  const std::string &name = detectors[detector], &when = periods[period];
  return !(when == "6AD" && (name == "AD22" || name == "AD34")) &&
         !(when == "7AD" && name == "AD11");
}

template <class Use>
auto Release::with_yaml(const fs::path& file, Use use) const {
  try {
    if (!parsed_.contains(file)) parsed_[file] = io::detail::parse_yaml(text_of(file));
    return use(parsed_[file]);
  } catch (const SettingError& error) {
    throw InputError(text(file.string(), ":", error.line(), ": ", error.what()));
  }
}

Release::Release(const fs::path& folder) : folder_(find_release(folder)) {
  with_yaml(folder_ / info_file, [](const Setting& info) {
    const Setting &version = info["version"], &format = info["metadata"]["format"];
    if (!version.text().starts_with("1."))
      version.fail("knode reads version 1 of the release, not " + version.word);
    if (format.text() != "hdf5")
      format.fail("knode reads the release's hdf5 folder, not its " + format.word);
  });
}

std::vector<fs::path> Release::files() const {
  std::vector<fs::path> files{folder_ / info_file};
  for (const char* inner : {"", "parameters", "dayabay_dataset"}) {
    std::error_code ignored;
    for (const fs::path& path : fs::directory_iterator(folder_ / inner, ignored)) {
      if (path.extension() == ".hdf5" || path.extension() == ".yaml" || path.extension() == ".tsv")
        files.push_back(path);
    }
  }
  return files;
}

fs::path Release::yaml_path(const std::string& file) const {
  return folder_ / "parameters" / (file + ".yaml");
}

ParameterSettings Release::parameter(const std::string& file, const Names& keys) const {
  return with_yaml(yaml_path(file), [&](const Setting& root) {
    const Setting* entry = &root["parameters"];
    for (const std::string& key : keys) entry = &(*entry)[key];
    const std::span<const Setting> format = root["format"].list(), numbers = entry->list();
    if (numbers.size() != format.size())
      entry->fail(text("'", entry->key, "' needs the ", format.size(), " numbers of 'format'"));
    ParameterSettings settings;
    for (std::size_t k = 0; k < format.size(); ++k) {
      const double number = numbers[k].number();
      const int meaning = format[k].choice(
          {"value", "central", "sigma_absolute", "sigma_relative", "sigma_percent"});
      if (!std::isfinite(number)) entry->fail("'" + entry->key + "' is not finite");
      if (meaning == 0) settings.value = number;
      if (meaning == 1) settings.center = number;
      const double unit = meaning == 2 ? 1 : settings.center.value_or(settings.value);
      if (meaning >= 2) settings.sigma = unit * number / (meaning == 4 ? 100 : 1);
    }
    return settings;
  });
}

double Release::number(const std::string& file, const Names& keys) const {
  return parameter(file, keys).value;
}

HostArray Release::correlation(const std::string& file, const std::string& group,
                               const Names& names) const {
  return with_yaml(yaml_path(file), [&](const Setting& root) {
    const Setting& entry = root["correlations"][group];
    entry["matrix_type"].choice({"correlation"});
    if (!std::ranges::equal(entry["names"].list(), names, {}, &Setting::word))
      entry["names"].fail("'names' must be " + detail::join(names));
    return entry["matrix"].array();
  });
}

HostArray Release::edges(const std::string& file) const {
  const fs::path path = folder_ / "parameters" / (file + ".tsv");
  std::istringstream lines(text_of(path));
  std::vector<double> values;
  int number = 0;
  for (std::string line, word; std::getline(lines, line);) {
    ++number;
    if (!(std::istringstream(line) >> word) || word.starts_with('#')) continue;
    const std::optional<double> value = detail::parse_number(word);
    if (!value && values.empty()) continue;  // the title
    require(value && std::isfinite(*value) && (values.empty() || *value > values.back()),
            path.string(), ":", number, ": '", word, "' is no number above the one before");
    values.push_back(*value);
  }
  require(values.size() >= 2, path.string(), ": it needs at least 2 edges");
  return values;
}

Curves Release::curves(const std::string& file, const std::string& prefix, const Names& names,
                       const std::string& field) const {
  const fs::path path = folder_ / (file + ".hdf5");
  const HostArray x = column(path, prefix + names[0], "E_MeV");
  require(x.size() >= 4 && std::ranges::is_sorted(x.values(), std::less_equal()), path.string(),
          ":/", prefix, names[0], ": it needs at least 4 energies, which increase");
  std::vector<double> y;
  for (const std::string& name : names) {
    require(are_close(column(path, prefix + name, "E_MeV").values(), x.values()), path.string(),
            ": '", prefix, name, "' has other energies than '", prefix, names[0], "'");
    std::ranges::copy(column(path, prefix + name, field).values(), std::back_inserter(y));
  }
  return {x, {{std::ssize(names), x.size()}, y}};
}

Curves Release::spectrum_errors(const std::string& kind) const {
  return curves("reactor_antineutrino_spectra_hm_uncertainties", kind + "_", isotopes, "sigma_rel");
}

HostArray Release::iav_matrix() const {
  const fs::path path = folder_ / "detector_iav_matrix.hdf5";
  HostArray matrix = io::read_dataset(path, "/iav_matrix");
  const Shape square{fine_edges_.size() - 1, fine_edges_.size() - 1};
  require(matrix.shape() == square, path.string(), ": expected the shape ", square, " but found ",
          matrix.shape());
  return matrix;
}

Exposure Release::exposure() const {
  const Shape shape{std::ssize(detectors), std::ssize(periods)};
  Exposure sums{HostArray::zeros(shape), HostArray::zeros(shape),
                HostArray::zeros({shape[0], shape[1], std::ssize(reactors)})};
  // For each reactor, this maps the first day of a week to that week's length and rate.
  const fs::path weekly = folder_ / "neutrino_rate.hdf5";
  std::vector<std::map<double, std::pair<double, double>>> weeks;
  for (const std::string& reactor : reactors) {
    const HostArray day = column(weekly, reactor, "day"),
                    length = column(weekly, reactor, "n_days");
    const HostArray rate = column(weekly, reactor, "neutrino_rate_per_s");
    weeks.emplace_back();
    for (Index i = 0; i < day.size(); ++i) weeks.back()[day[i]] = {length[i], rate[i]};
  }
  const auto rate_on = [&](Index reactor, double day) {
    const auto week = weeks[reactor].upper_bound(day);
    if (week != weeks[reactor].begin()) {
      const auto& [first, own] = *std::prev(week);
      if (day < first + own.first) return own.second;
    }
    throw InputError(
        text(weekly.string(), ":/", reactors[reactor], ": it has no rate for day ", day));
  };

  const fs::path daily = folder_ / "dayabay_dataset/dayabay_daily_detector_data.hdf5";
  for (Index d = 0; d < shape[0]; ++d) {
    const auto field = [&](const char* name) { return column(daily, detectors[d], name); };
    const HostArray day = field("day"), running = field("n_det"), seconds = field("eff_livetime");
    const HostArray per_day = field("rate_accidentals");
    for (Index p = 0; p < shape[1]; ++p) {
      const Index at = d * shape[1] + p;
      for (Index i = 0; i < day.size() && is_live(d, p); ++i) {
        if (running[i] != periods[p][0] - '0') continue;
        sums.seconds[at] += seconds[i];
        sums.accidentals[at] += seconds[i] * per_day[i] / seconds_per_day;
        for (Index r = 0; r < std::ssize(reactors); ++r)
          sums.antineutrinos[at * std::ssize(reactors) + r] += seconds[i] * rate_on(r, day[i]);
      }
    }
  }
  return sums;
}

HostArray Release::histograms(const std::string& file, const std::string& prefix) const {
  const Index bins = fine_edges_.size() - 1;
  HostArray all = HostArray::zeros({std::ssize(detectors), std::ssize(periods), bins});
  for (Index p = 0; p < std::ssize(periods); ++p) {
    const fs::path path =
        folder_ / "dayabay_dataset" / text("dayabay_", file, '_', periods[p], ".hdf5");
    for (Index d = 0; d < std::ssize(detectors); ++d) {
      if (!is_live(d, p)) continue;
      const std::string name = prefix + detectors[d];
      require(are_close(column(path, name, "E_min_MeV").values(),
                        std::span(fine_edges_.values()).first(bins)),
              path.string(), ":/", name, ": its bins are not the 240 from 0 to 12 MeV");
      std::ranges::copy(column(path, name, "N").values(),
                        &all[(d * std::ssize(periods) + p) * bins]);
    }
  }
  return all;
}

}  // namespace knode::dayabay
