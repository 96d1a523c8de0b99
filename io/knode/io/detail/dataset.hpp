#pragma once

#include <knode/io/detail/locate.hpp>

#include <functional>

namespace knode::io::detail {

/// Reads the numbers at a path of an HDF5 file: a dataset, a field of a compound dataset, or a
/// column of a pandas frame.
class Dataset {
 public:
  explicit Dataset(Location found);

  const Shape& shape() const { return shape_; }
  /// Returns the narrowest type that holds the numbers without changing them.
  NumberType type() const { return narrowest_; }
  /// Returns false for a scalar dataset, even if its one element is of an array type.
  bool has_rows() const { return stored_.rank() > 0; }
  /// Returns the shape of `count` rows. Throws unless the dataset has them, starting at `first`.
  Shape shape_of_rows(Index first, Index count) const;

  void read(double* values) const;
  void read_rows(NumberType wanted, Index first, Index count, void* values) const;
  void read_blocks(const std::function<void(Index, Index, const ConstArrayRef&)>& use) const;

 private:
  /// One step from the stored type towards the numbers: into a field, or into an array.
  struct Step {
    std::string field;
    std::vector<hsize_t> extents;
  };

  void describe(hid_t type, std::span<const std::string> fields);
  Handle memory_type(hid_t number) const;
  void read_part(NumberType wanted, Index row, Index column, const Shape& part, void* values) const;

  Location found_;
  std::vector<Step> steps_;
  Shape stored_;  ///< the shape of the HDF5 dataset
  Shape whole_;   ///< `stored_`, followed by the axes of array types
  Shape shape_;   ///< `whole_`, without the other columns of a pandas block
  NumberType narrowest_ = NumberType::float64;
  bool is_bitfield_ = false;
};

}  // namespace knode::io::detail
