#include <knode/core/detail/text.hpp>
#include <knode/io/detail/dataset_sources.hpp>
#include <knode/io/detail/hdf5_objects.hpp>
#include <knode/io/detail/reached_files.hpp>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <set>
#include <utility>

namespace knode::io::detail {
namespace {

namespace fs = std::filesystem;
using knode::detail::require;
using knode::detail::text;

void check_external_storage(hid_t dataset, hid_t creation) {
  const fs::path prefix = name_from(H5Pget_efile_prefix, Handle(H5Dget_access_plist(dataset)));
  hsize_t left = shape_of(dataset).size() * H5Tget_size(Handle(H5Dget_type(dataset)));
  for (int k = 0; k < H5Pget_external_count(creation) && left > 0; ++k) {
    std::array<char, PATH_MAX> name{};
    off_t offset = 0;
    hsize_t room = 0;
    H5Pget_external(creation, k, name.size() - 1, name.data(), &offset, &room);
    const fs::path file = prefix / name.data();
    const hsize_t end = offset + std::min(room, left);
    left -= std::min(room, left);
    std::error_code error;
    const auto size = fs::file_size(file, error);
    require(!error, "its external file ", file.string(), " cannot be read (", error.message(), ")");
    require(size >= end, "its external file ", file.string(), " is cut off: it has ", size,
            " bytes of ", end);
    InputScope::record(file);
  }
}

// Expands the name of a source, in which %% stands for a percent sign. In a series of sources, %b
// stands for the number of the source.
std::string expand_name(std::string_view pattern, Index number) {
  std::string name;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_number = pattern.substr(at).starts_with("%b");
    name += is_number ? std::to_string(number) : std::string(1, pattern[at]);
    at += pattern[at] == '%' ? 1 : 0;
  }
  return name;
}

// Looks for a source file in the same places as HDF5, in the same order. Returns an invalid handle
// if the file is in none of them.
Handle open_source_file(hid_t dataset, const fs::path& name) {
  if (name == ".") return Handle(H5Iget_file_id(dataset));
  std::vector<fs::path> candidates;
  if (name.is_absolute()) candidates.push_back(name);
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  const char* variable = std::getenv("HDF5_VDS_PREFIX");
  std::istringstream prefixes(variable ? variable : "");
  for (std::string prefix; std::getline(prefixes, prefix, ':');)
    candidates.push_back(prefix / relative);
  const fs::path prefix = name_from(H5Pget_virtual_prefix, Handle(H5Dget_access_plist(dataset)));
  if (!prefix.empty()) candidates.push_back(prefix / relative);
  const fs::path own = name_from(H5Fget_name, dataset);
  std::error_code ignored;
  candidates.insert(candidates.end(), {own.parent_path() / relative, relative,
                                       fs::canonical(own, ignored).parent_path() / relative});
  for (const fs::path& candidate : candidates) {
    Handle file(H5Fopen(candidate.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    if (!file.valid()) continue;
    InputScope::record(candidate);
    return file;
  }
  return Handle();
}

// Returns true if a source has all the elements that mapping k takes from it.
bool covers(hid_t source, hid_t creation, std::size_t k) {
  const hssize_t wanted = H5Sget_select_npoints(Handle(H5Pget_virtual_vspace(creation, k)));
  if (wanted <= 0) return true;  // an unlimited mapping takes whatever the source has
  const Shape shape = shape_of(source);
  const Handle selection(H5Pget_virtual_srcspace(creation, k));
  if (H5Sget_select_type(selection) == H5S_SEL_ALL) return shape.size() >= wanted;
  std::array<hsize_t, H5S_MAX_RANK> first{}, last{};
  H5Sget_select_bounds(selection, first.data(), last.data());
  return H5Sget_simple_extent_ndims(selection) == shape.rank() &&
         std::equal(shape.begin(), shape.end(), last.begin(),
                    [](Index extent, hsize_t index) { return std::cmp_less(index, extent); });
}

class SourceCheck {
 public:
  void check(hid_t dataset, int depth) {
    constexpr int deepest = 16;
    require(depth <= deepest,
            "it is a virtual dataset whose sources lead back to it, or more than ", deepest,
            " deep");
    const std::string name =
        name_from(H5Fget_name, dataset) + ":" + name_from(H5Iget_name, dataset);
    if (checked_.contains(name)) return;
    const Handle creation(H5Dget_create_plist(dataset));
    if (H5Pget_external_count(creation) > 0) check_external_storage(dataset, creation);
    std::size_t mappings = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL) H5Pget_virtual_count(creation, &mappings);
    for (std::size_t k = 0; k < mappings; ++k) check_mapping(dataset, creation, k, depth);
    checked_.insert(name);
  }

 private:
  // A series ends at the first source that is not there.
  void check_mapping(hid_t dataset, hid_t creation, std::size_t k, int depth) {
    const std::string files = name_from(H5Pget_virtual_filename, creation, k);
    const std::string paths = name_from(H5Pget_virtual_dsetname, creation, k);
    const bool is_series = expand_name(files + paths, 0) != expand_name(files + paths, 1);
    for (Index number = 0; number == 0 || is_series; ++number) {
      const std::string file_name = expand_name(files, number), path = expand_name(paths, number);
      const std::string place = text("it is a virtual dataset, and its source ",
                                     file_name == "." ? "" : file_name + ":", path);
      const Handle file = open_source_file(dataset, file_name);
      const Handle source = file.valid() ? open_object(file, path) : Handle();
      const bool is_there = source.valid() && H5Iget_type(source) == H5I_DATASET;
      require(is_there || number > 0, place, " is missing");
      if (!is_there) return;
      check(source, depth + 1);
      require(covers(source, creation, k), place, " is too small, with the shape ",
              shape_of(source));
    }
  }

  std::set<std::string> checked_;
};

}  // namespace

void check_sources(hid_t dataset) { SourceCheck().check(dataset, 0); }

}  // namespace knode::io::detail
