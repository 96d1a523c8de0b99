#pragma once

#include <knode/core/host_array.hpp>
#include <knode/core/number_array_ref.hpp>
#include <knode/inference/fit.hpp>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace knode::io {

/// The layout of the output files, in their attribute `format_version`.
inline constexpr int format_version = 1;

/// An HDF5 file that appears whole or not at all. It is written beside its destination and takes
/// that place at `commit`; until then, a file that is already there stays untouched.
class OutputFile {
 public:
  /// Checks at once that the destination can be written and is none of the `inputs`. Nor may it be
  /// a file that a read of an input has led to, as through an external link; `commit` checks that
  /// again for the reads in between.
  explicit OutputFile(const std::filesystem::path& destination,
                      const std::vector<std::filesystem::path>& inputs = {});
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Groups on the way are made as needed.
  void write(const std::string& path, const HostArray& array);
  void write_numbers(const std::string& path, const ConstNumberArrayRef& on_host);
  /// For a dataset that is too large to be in memory: `write_rows` must then fill all of it.
  void reserve(const std::string& path, const Shape& shape);
  void write_rows(const std::string& path, Index first, const Shape& shape, const double* values);
  /// The same two for any type of number, which may differ between them, and for part of the rows.
  void reserve(const std::string& path, const Shape& shape, NumberType type);
  void write_block(const std::string& path, Index row, Index column,
                   const ConstNumberArrayRef& on_host);
  void write_integers(const std::string& path, const Shape& shape,
                      const std::vector<Index>& values);
  void write_texts(const std::string& path, const std::vector<std::string>& texts);
  /// On the root group.
  void set_attribute(const std::string& name, const std::string& text);

  void commit();

 private:
  class Draft;
  Draft& draft();
  void check_inputs() const;

  std::filesystem::path given_, destination_;
  std::vector<std::filesystem::path> inputs_;
  std::unique_ptr<Draft> draft_;
};

/// Removes what the OutputFiles have written but not committed. A signal handler may call it.
void remove_unfinished_outputs() noexcept;

/// A name as one part of an HDF5 path: '%', '/' and a lone '.' are percent-encoded.
std::string path_part(std::string_view name);

/// Writes the group /fit.
void write_fit(OutputFile& file, const FitResult& result);

}  // namespace knode::io
