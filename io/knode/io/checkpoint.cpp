#include <knode/core/detail/fingerprint.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/blinding.hpp>
#include <knode/io/checkpoint.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/input_file.hpp>
#include <knode/io/output_file.hpp>

namespace knode::io {
namespace {

namespace fs = std::filesystem;
using knode::detail::Fingerprint;

std::vector<double> fingerprint_of(const Graph& graph, const std::string& settings) {
  Fingerprint hash;
  for (const unsigned char letter : settings) hash.add(letter);
  for (const Parameter& p : graph.parameters()) {
    for (const double number : {p.value, p.min, p.max, p.center.value_or(0)}) hash.add(number);
    hash.add(p.fixed ? 1 : 0);
    if (p.blind) hash.add(knode::detail::graph::blinding_offset(p));
  }
  for (const Constraint& constraint : graph.parameters().constraints()) {
    for (const double number : constraint.covariance) hash.add(number);
  }
  for (int n = 0; n < graph.size(); ++n) {
    for (const double number : graph.vertex(n).data.values()) hash.add(number);
  }
  return hash.halves();
}

// Each step of a Fingerprint is invertible, so changing any one number changes the checksum.
std::vector<double> checksum_of(std::span<const double> results) {
  Fingerprint hash;
  hash.add(static_cast<double>(results.size()));
  for (const double number : results) hash.add(number);
  return hash.halves();
}

}  // namespace

CheckpointFile::CheckpointFile(fs::path file, const Graph& graph, const std::string& settings,
                               double seconds)
    : file_(std::move(file)),
      fingerprint_(fingerprint_of(graph, settings)),
      period_(seconds),
      due_(Clock::now() + period_) {
  knode::detail::require(seconds >= 0, "the time between checkpoints cannot be ", seconds);
  const OutputFile writable(file_);
  if (!fs::exists(file_)) return;
  const std::string advice = "; remove it, or name another checkpoint or output";
  try {
    if (read_dataset(file_, "/checkpoint/fingerprint").values() == fingerprint_) return;
  } catch (const InputError&) {
    throw InputError(file_.string() + ": it is in the way, and is no checkpoint or a damaged one" +
                     advice);
  }
  throw InputError(file_.string() + ": it is the checkpoint of another job, data or settings" +
                   advice);
}

std::vector<double> CheckpointFile::load() {
  if (!fs::exists(file_)) return {};
  const std::string damaged = "the checkpoint is damaged; remove it to start again";
  try {
    std::vector<double> results = read_dataset(file_, "/checkpoint/results").values();
    // A checkpoint of the first release has no checksum, but only a fingerprint and results.
    if (list_group(file_, "/checkpoint").size() == 2 ||
        read_dataset(file_, "/checkpoint/checksum").values() == checksum_of(results)) {
      return results;
    }
  } catch (const InputError& error) {
    throw InputError(knode::detail::text(error.what(), ", so ", damaged));
  }
  throw InputError(file_.string() + ": its results do not match their checksum, so " + damaged);
}

void CheckpointFile::offer(std::span<const double> results) {
  const auto start = Clock::now();
  if (start < due_) return;
  OutputFile file(file_);
  file.write("/checkpoint/fingerprint", fingerprint_);
  file.write("/checkpoint/results", std::vector(results.begin(), results.end()));
  file.write("/checkpoint/checksum", checksum_of(results));
  file.commit();
  // However large the checkpoint grows, saving it takes at most a tenth of the run time.
  const auto end = Clock::now();
  due_ = end + std::max<std::chrono::duration<double>>(period_, 9 * (end - start));
}

void CheckpointFile::remove() const {
  std::error_code ignored;
  fs::remove(detail::final_target(file_, ignored), ignored);
}

}  // namespace knode::io
