#include <knode/core/detail/text.hpp>
#include <knode/core/status.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace knode {

using detail::FaultWord;

Status::Status(const ExecutionSpace& space, Index batch) : space_(&space), batch_(batch) {
  detail::require(batch >= 1, "Status: the batch must be at least 1, not ", batch);
  words_ = detail::Buffer("knode::status", batch + 1);
  clear();
}

void Status::clear() {
  const std::vector<std::uint64_t> none(batch_ + 1);
  detail::copy_to_device(*space_, words(), none.data(), std::span(none).size_bytes());
}

detail::FaultSink Status::sink(int node, Index batch, FaultMessages messages) {
  detail::require(batch <= batch_, "a Status for a batch of ", batch_, " cannot serve one of ",
                  batch);
  const auto known =
      std::search(messages_.begin(), messages_.end(), messages.begin(), messages.end());
  const auto first = static_cast<std::uint64_t>(known - messages_.begin());
  if (known == messages_.end()) {
    detail::require(first + messages.size() <= 1U << FaultWord::message_bits,
                    "the kernels of one graph can have at most ", 1 << FaultWord::message_bits,
                    " fault messages");
    messages_.insert(messages_.end(), messages.begin(), messages.end());
  }
  const Index stride = batch > 1 ? 1 : 0;
  return {words() + stride, stride,
          static_cast<std::uint64_t>(node) << FaultWord::node_shift | first};
}

std::optional<Fault> Status::decode(const std::uint64_t* words, Index entry) const {
  const std::uint64_t stored = std::max(words[0], words[entry + 1]);
  if (stored == 0) return std::nullopt;
  const auto field = [word = ~stored](int shift, int bits) {
    return static_cast<Index>(word >> shift & ((std::uint64_t{1} << bits) - 1));
  };
  const Index element = field(FaultWord::message_bits, FaultWord::element_bits);
  const char* message = messages_[field(0, FaultWord::message_bits)];
  return Fault{static_cast<int>(~stored >> FaultWord::node_shift), entry, element,
               fmt::format(fmt::runtime(message), element, element + 1)};
}

std::vector<Fault> Status::take() {
  std::vector<std::uint64_t> host(batch_ + 1);
  detail::copy_to_host(*space_, host.data(), words(), std::span(host).size_bytes());
  std::vector<Fault> faults;
  for (Index entry = 0; entry < batch_; ++entry) {
    if (auto fault = decode(host.data(), entry)) faults.push_back(std::move(*fault));
  }
  if (!faults.empty()) clear();
  return faults;
}

void Status::check() {
  const std::vector<Fault> faults = take();
  if (faults.empty()) return;
  const Fault& first = faults.front();
  throw ComputeError(batch_ > 1 ? detail::text("batch entry ", first.entry, ": ", first.message)
                                : first.message);
}

}  // namespace knode
