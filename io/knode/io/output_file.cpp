#include <knode/core/detail/process.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/io/detail/contents.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/hdf5_handle.hpp>
#include <knode/io/detail/reached_files.hpp>
#include <knode/io/output_file.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <random>

namespace knode::io {

namespace fs = std::filesystem;
using detail::Handle;
using knode::detail::text;

namespace {

// The paths of the temporary files. Further files still work, but a signal does not remove them.
std::array<std::atomic<const char*>, 8> unfinished;

// Keeps a path in `unfinished` for the lifetime of this object.
class Unfinished {
 public:
  explicit Unfinished(const fs::path& path) {
    for (std::atomic<const char*>& slot : unfinished) {
      const char* empty = nullptr;
      if (!slot_ && slot.compare_exchange_strong(empty, path.c_str())) slot_ = &slot;
    }
  }
  ~Unfinished() {
    if (slot_) *slot_ = nullptr;
  }
  Unfinished(const Unfinished&) = delete;
  Unfinished& operator=(const Unfinished&) = delete;

 private:
  std::atomic<const char*>* slot_ = nullptr;
};

Handle text_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

[[noreturn]] void refuse(const fs::path& destination, const std::string& why) {
  throw InputError(destination.string() + ": it cannot be written: " + why);
}

// Returns the file to replace, or throws if it cannot be written. For a symbolic link, that is the
// link's target and not the link.
fs::path checked_destination(const fs::path& given) {
  std::error_code error;
  fs::path path = detail::final_target(given, error);
  if (error) refuse(given, error.message());
  const bool exists = fs::exists(path, error);
  if (!path.has_filename() || (exists && !fs::is_regular_file(path, error)))
    refuse(given, "it is not a regular file");
  if (access((path.parent_path() / "").c_str(), W_OK) != 0 ||
      (exists && access(path.c_str(), W_OK) != 0)) {
    refuse(given, std::generic_category().message(errno));
  }
  return path;
}

// Nobody else knows the draft's name, so it needs no lock, which some file systems cannot give.
Handle create_draft(const fs::path& path, std::string& cause) {
  knode::detail::occupy_standard_descriptors();
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
  H5Pset_file_locking(access, false, true);
#endif
  Handle file(H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, access));
  if (!file.valid()) cause = detail::last_cause();
  return file;
}

}  // namespace

// The temporary file. It is made at the first write, so that a run that is killed leaves none.
class OutputFile::Draft {
 public:
  explicit Draft(const fs::path& destination)
      : destination_(destination),
        path_(destination.parent_path() / text(".knode-", std::random_device()(), ".partial")) {
    std::string cause;
    file_ = create_draft(path_, cause);
    if (!file_.valid()) fail(cause);
  }

  ~Draft() {
    file_ = Handle();
    std::error_code ignored;
    fs::remove(path_, ignored);
  }

  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  void dataset(const std::string& path, hid_t type, const Shape& shape, const void* data) {
    const std::vector<hsize_t> extents(shape.begin(), shape.end());
    const Handle space(H5Screate_simple(shape.rank(), extents.data(), nullptr));
    const Handle links(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(links, 1);
    H5Pset_char_encoding(links, H5T_CSET_UTF8);
    Handle dataset(
        check(H5Dcreate2(file_, path.c_str(), type, space, links, H5P_DEFAULT, H5P_DEFAULT)));
    if (data && shape.size() > 0)
      check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
    check(H5Dclose(dataset.release()));  // small data is written only now
  }

  void block(const std::string& path, Index row, Index column, const ConstNumberArrayRef& values) {
    Handle dataset(check(H5Dopen2(file_, path.c_str(), H5P_DEFAULT)));
    const detail::RowSelection rows(dataset, row, values.shape, column);
    check(H5Dwrite(dataset, detail::native_type(values.type), rows.in_memory, rows.in_file,
                   H5P_DEFAULT, values.data));
    check(H5Dclose(dataset.release()));
  }

  void attribute(const std::string& name, hid_t type, const void* value) {
    const Handle space(H5Screate(H5S_SCALAR));
    Handle attribute(check(H5Acreate2(file_, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT)));
    check(H5Awrite(attribute, type, value));
    check(H5Aclose(attribute.release()));
  }

  void publish() {
    check(H5Fclose(file_.release()));
    const int descriptor = open(path_.c_str(), O_RDONLY);
    std::error_code error(descriptor >= 0 && fsync(descriptor) == 0 ? 0 : errno,
                          std::generic_category());
    close(descriptor);
    if (!error && fs::exists(destination_, error))
      fs::permissions(path_, fs::status(destination_).permissions(), error);
    if (!error) fs::rename(path_, destination_, error);
    if (error) fail(error.message());
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    std::error_code ignored;
    fs::remove(path_, ignored);
    throw ComputeError(destination_.string() + ": it cannot be written: " + cause);
  }

  hid_t check(hid_t result) const {
    if (result < 0) fail(detail::last_cause());
    return result;
  }

  detail::SuppressErrorStack suppress_;
  fs::path destination_, path_;
  Unfinished listed_{path_};
  Handle file_;
};

// NOLINTNEXTLINE(modernize-pass-by-value): this signature is released
OutputFile::OutputFile(const fs::path& destination, const std::vector<fs::path>& inputs)
    : given_(destination), destination_(checked_destination(destination)), inputs_(inputs) {
  check_inputs();
}

void OutputFile::check_inputs() const {
  for (const fs::path& input : inputs_) {
    std::error_code ignored;
    if (fs::equivalent(destination_, input, ignored)) refuse(given_, "it is also an input");
    if (detail::has_reached(input, destination_))
      refuse(given_, text("it is also an input, since ", input.string(), " takes data from it"));
  }
}

OutputFile::~OutputFile() = default;

OutputFile::Draft& OutputFile::draft() {
  knode::detail::require(!destination_.empty(), "an output file was used after its commit");
  if (!draft_) {
    check_inputs();
    draft_ = std::make_unique<Draft>(destination_);
    draft_->attribute("format_version", H5T_NATIVE_INT, &format_version);
    set_attribute("knode_version", KNODE_VERSION);
  }
  return *draft_;
}

void OutputFile::write(const std::string& path, const HostArray& array) {
  write_numbers(path, ConstArrayRef(array.data(), array.shape()));
}

void OutputFile::write_numbers(const std::string& path, const ConstNumberArrayRef& on_host) {
  Draft& file = draft();
  file.dataset(path, detail::native_type(on_host.type), on_host.shape, on_host.data);
}

void OutputFile::reserve(const std::string& path, const Shape& shape) {
  reserve(path, shape, NumberType::float64);
}

void OutputFile::reserve(const std::string& path, const Shape& shape, NumberType type) {
  write_numbers(path, {nullptr, type, shape});
}

void OutputFile::write_rows(const std::string& path, Index first, const Shape& shape,
                            const double* values) {
  write_block(path, first, 0, ConstArrayRef(values, shape));
}

void OutputFile::write_block(const std::string& path, Index row, Index column,
                             const ConstNumberArrayRef& on_host) {
  knode::detail::require(on_host.shape.rank() > (column > 0 ? 1 : 0), path, ": the shape ",
                         on_host.shape, " has too few axes for a part of it");
  if (on_host.size() > 0) draft().block(path, row, column, on_host);
}

void OutputFile::write_integers(const std::string& path, const Shape& shape,
                                const std::vector<Index>& values) {
  knode::detail::require(shape.size() == std::ssize(values), path, ": the shape ", shape,
                         " does not hold ", values.size(), " values");
  write_numbers(path, {values.data(), NumberType::int64, shape});
}

void OutputFile::write_texts(const std::string& path, const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  Draft& file = draft();
  file.dataset(path, text_type(), {std::ssize(texts)}, pointers.data());
}

void OutputFile::set_attribute(const std::string& name, const std::string& text) {
  const char* pointer = text.c_str();
  Draft& file = draft();
  file.attribute(name, text_type(), &pointer);
}

void OutputFile::commit() {
  Draft& file = draft();
  check_inputs();
  file.publish();
  draft_.reset();
  destination_.clear();
}

void remove_unfinished_outputs() noexcept {
  for (const std::atomic<const char*>& slot : unfinished) {
    if (const char* path = slot) unlink(path);
  }
}

std::string path_part(std::string_view name) {
  if (name == ".") return "%2E";
  std::string part;
  for (const char c : name) part += c == '%' ? "%25" : c == '/' ? "%2F" : std::string(1, c);
  return part;
}

void write_fit(OutputFile& file, const FitResult& result) {
  detail::write(file, detail::contents_of(result));
}

}  // namespace knode::io
