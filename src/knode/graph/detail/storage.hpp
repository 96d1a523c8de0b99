#pragma once

#include <knode/core/detail/portable.hpp>
#include <knode/graph/detail/layout.hpp>
#include <knode/graph/detail/transfer.hpp>

namespace knode::detail::graph {

/// Locates one element of an array in each batch entry, for any number of entries in use.
struct ElementRef {
  double* first = nullptr;
  Index shift = 0, stride = 0;

  KNODE_INLINE double& at(Index entry, Index entries) const {
    return first[shift * entries + stride * entry];
  }
};

/// The memory of an Evaluator. It has the arrays on the device, a pinned buffer for uploading the
/// parameters, and a pinned buffer for downloading the objective's terms, the gradient and the
/// status.
class Storage {
 public:
  Storage(Schedule& schedule, const std::vector<Value>& outputs, bool gradient, Index capacity);

  const Layout& layout() const { return layout_; }
  Index entries() const { return entries_; }
  /// Changes the number of entries in use. That moves every batched array except the inputs.
  void resize(Index entries);

  /// Allocates memory for steps that are not in the layout, for the entries that are currently in
  /// use.
  void extend(const std::vector<int>& steps);
  /// Returns whether such a step has too little memory for the entries that are currently in use.
  bool has_outgrown(int step) const;

  ArrayRef value(int step, int port) const;
  ArrayRef value(const Value& value) const;
  /// Returns a null array unless the gradient flows through this result.
  ArrayRef adjoint(int step, int port) const;
  ElementRef value_element(const Value& value, Index element) const;
  /// Returns a null location unless the gradient flows through this value.
  ElementRef adjoint_element(const Value& value, Index element) const;
  /// Points the frame's arrays at the step's memory.
  void bind(int step, Frame& frame) const;

  /// Copies the parameters into the pinned buffer that `uploads` reads. `rows` has a row of all
  /// parameters for each entry.
  void stage(std::span<const double> rows);
  /// Returns the pieces that upload the parameters, and those that initialise the adjoints for a
  /// backward pass.
  std::vector<Piece> uploads(bool parameters, bool adjoints) const;
  std::vector<Piece> downloads(std::uint64_t* status, bool terms, bool gradient) const;

  // The results of the last download.
  const std::uint64_t* status_words() const { return results_.data<std::uint64_t>(); }
  double term(Index term, Index entry) const;
  /// Returns the derivatives with respect to this parameter and to the later elements of its array.
  const double* derivatives(Index parameter, Index entry) const {
    return gradient_results() + positions_[parameter].of(entry);
  }

 private:
  /// The results of a step that is not in the layout.
  struct Extension {
    std::shared_ptr<Buffer> memory;
    std::vector<double*> ports;
    Index entries;
  };

  /// Where a parameter lies, counted from the start of its region.
  struct Position {
    Index first;
    Index stride;  ///< the size of its array
    bool varies;   ///< whether that region is the one with a value for each entry
    Index of(Index entry) const { return first + entry * stride; }
  };

  ArrayRef at(const std::optional<Layout::Place>& place, const Shape& shape) const;
  ElementRef element_at(const Layout::Place& place, Index size, Index element) const;
  double* region_data(Layout::RegionName name) const;
  double* term_results(Index term) const { return results_.data() + 1 + (1 + term) * capacity_; }
  double* gradient_results() const { return term_results(std::ssize(graph_.terms())); }

  const Schedule& schedule_;
  const Graph& graph_;
  Layout layout_;
  Index capacity_, entries_ = 0;
  Buffer device_, parameters_, results_;
  std::vector<Position> positions_;  ///< for the entries in use
  std::map<int, Extension> extensions_;
};

}  // namespace knode::detail::graph
