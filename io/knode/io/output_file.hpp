#pragma once

#include <knode/core/host_array.hpp>
#include <knode/core/number_array_ref.hpp>
#include <knode/inference/fit.hpp>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace knode::io {

/// The version of the output files' layout, which is saved as their attribute `format_version`.
inline constexpr int format_version = 1;

/// An HDF5 file that appears whole or not at all. It is written under a temporary name beside its
/// destination, and `commit` renames it. Until then, a file that already exists at the destination
/// stays untouched.
class OutputFile {
 public:
  /// Throws an InputError if the destination cannot be written or is one of the `inputs`. The
  /// destination also must not be a file that a read of an input has reached, for example through
  /// an external link. `commit` checks that again, to cover the reads that happen in between.
  explicit OutputFile(const std::filesystem::path& destination,
                      const std::vector<std::filesystem::path>& inputs = {});
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Writes a dataset of doubles. Here and below, missing groups in the path are created.
  void write(const std::string& path, const HostArray& array);
  /// Writes a dataset with the array's own type of number.
  void write_numbers(const std::string& path, const ConstNumberArrayRef& on_host);
  /// Creates a dataset of doubles without writing it, for data that is too large for the memory.
  /// `write_rows` must then fill all of it.
  void reserve(const std::string& path, const Shape& shape);
  /// Writes an array of this shape into a reserved dataset, starting at row `first`.
  void write_rows(const std::string& path, Index first, const Shape& shape, const double* values);
  /// Creates a dataset of any type of number without writing it.
  void reserve(const std::string& path, const Shape& shape, NumberType type);
  /// Writes a block into a reserved dataset, starting at this row and column. The block's numbers
  /// are converted to the dataset's type.
  void write_block(const std::string& path, Index row, Index column,
                   const ConstNumberArrayRef& on_host);
  /// Writes a dataset of 64-bit integers.
  void write_integers(const std::string& path, const Shape& shape,
                      const std::vector<Index>& values);
  /// Writes a vector of UTF-8 strings.
  void write_texts(const std::string& path, const std::vector<std::string>& texts);
  /// Sets an attribute of the root group.
  void set_attribute(const std::string& name, const std::string& text);

  /// Moves the finished file to its destination. Nothing can be written afterwards.
  void commit();

 private:
  class Draft;
  Draft& draft();
  void check_inputs() const;

  std::filesystem::path given_, destination_;
  std::vector<std::filesystem::path> inputs_;
  std::unique_ptr<Draft> draft_;
};

/// Removes the temporary files of the OutputFiles that have not been committed. A signal handler
/// may call this function.
void remove_unfinished_outputs() noexcept;

/// Returns a name as one part of an HDF5 path: '%', '/' and a lone '.' are percent-encoded.
std::string path_part(std::string_view name);

/// Writes the group /fit.
void write_fit(OutputFile& file, const FitResult& result);

}  // namespace knode::io
