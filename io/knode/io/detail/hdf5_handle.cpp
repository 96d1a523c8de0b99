#include <knode/io/detail/hdf5_handle.hpp>
#include <knode/io/input_file.hpp>

#include <cerrno>
#include <cstring>

namespace knode::io::detail {
namespace {

bool holds(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

// Returns the operating system's message from within a long report, or else the first line.
std::string phrase_of(std::string report) {
  const std::string marker = "error message = '";
  const auto at = report.find(marker);
  if (at == std::string::npos) return report.substr(0, report.find('\n'));
  report.erase(0, at + marker.size());
  return report.substr(0, report.find('\''));
}

}  // namespace

std::string last_cause() {
  std::string report;
  const auto innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &report);
  std::string cause = phrase_of(report);
  if (holds(report, " lock") && cause != std::strerror(EWOULDBLOCK))
    return cause + "; if the file system has no locks, set HDF5_USE_FILE_LOCKING=FALSE";
  if (holds(cause, "version") && (holds(cause, "bad ") || holds(cause, "wrong "))) {
    return cause + "; unless it is damaged, it is in a newer format than this HDF5 " +
           hdf5_version() +
           " reads: save it again with h5py's libver='earliest', or build knode with a newer HDF5";
  }
  return cause;
}

}  // namespace knode::io::detail
