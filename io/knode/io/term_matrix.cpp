#include <knode/core/context.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/io/detail/text_file.hpp>
#include <knode/io/input_file.hpp>
#include <knode/io/term_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace knode::io {
namespace {

using knode::detail::text;

// A group or a dataset of the file. Its checks name it in their errors.
struct Place {
  std::filesystem::path file;
  std::string path;

  Place operator/(const std::string& name) const {
    return {file, (std::filesystem::path(path) / name).string()};
  }

  template <class... Parts>
  void require(bool condition, const Parts&... parts) const {
    if (!condition) throw InputError(text(file.string(), ":", path, ": ", parts...));
  }

  bool has(const std::string& name) const {
    return std::ranges::count(list_group(file, path), name) > 0;
  }

  void check_room(double bytes) const {
    require(bytes <= knode::detail::host_memory_bytes(), "it needs ",
            knode::detail::format_bytes(bytes), ", which is more than this machine's memory");
  }

  std::vector<Index> integers_below(const std::vector<double>& values, Index end) const {
    for (const double& x : values) {
      require(x >= 0 && x < static_cast<double>(end) && x == std::floor(x), "element ",
              &x - values.data(), " is ", x, ", not a whole number from 0 to ", end - 1);
    }
    return {values.begin(), values.end()};
  }

  std::vector<Index> integers_below(Index end) const {
    return integers_below(read_dataset(file, path).values(), end);
  }
};

HostBitMatrix read_dense(const Place& place, bool transposed) {
  const Shape shape = dataset_shape(place.file, place.path);
  place.require(shape.rank() == 2, "its shape is ", shape, ", not that of a matrix");
  const Index terms = shape[transposed ? 1 : 0], documents = shape[transposed ? 0 : 1];
  const Index words = packed_words(documents);
  place.check_room(8 * static_cast<double>(terms * words));
  std::vector<std::uint64_t> bits(terms * words);
  read_blocks(place.file, place.path, [&](Index row, Index column, const ConstArrayRef& block) {
    const double* value = block.data;
    for (Index i = row; i < row + block.shape[0]; ++i) {
      for (Index j = column; j < column + block.shape[1]; ++j, ++value) {
        if (*value == 0) continue;
        knode::detail::require(!std::isnan(*value), "row ", i, " has a NaN in column ", j);
        const Index term = transposed ? j : i, document = transposed ? i : j;
        bits[term * words + document / 64] |= std::uint64_t{1} << document % 64;
      }
    }
  });
  return HostBitMatrix::packed(terms, documents, std::move(bits));
}

// The row and the column of each entry of a sparse matrix.
struct Entries {
  std::vector<Index> shape, along[2];
};

std::vector<Index> read_shape(const Place& group) {
  std::optional<std::vector<double>> shape;
  if (group.has("shape")) shape = read_dataset(group.file, (group / "shape").path).values();
  for (const char* name : {"shape", "h5sparse_shape"}) {
    if (!shape) shape = read_number_attribute(group.file, group.path, name);
  }
  group.require(shape && shape->size() == 2,
                "it needs a 'shape' of two numbers, as a dataset or an attribute");
  return (group / "shape").integers_below(shape.value_or(std::vector<double>()), Shape::max_size);
}

// Returns 0 for a matrix of compressed rows (CSR), and 1 for one of compressed columns (CSC).
int compressed_axis(const Place& group, const std::vector<Index>& shape, Index lists) {
  for (const char* name : {"format", "encoding-type", "h5sparse_format"}) {
    const std::string format =
        knode::detail::lower_case(read_attribute(group.file, group.path, name).value_or(""));
    if (format.empty()) continue;
    group.require(format.starts_with("csr") || format.starts_with("csc"), "its format is '", format,
                  "', not csr or csc");
    return format[2] == 'r' ? 0 : 1;
  }
  group.require(shape[0] != shape[1],
                "it is square, so it needs the attribute 'format': csr or csc");
  return lists == shape[1] ? 1 : 0;
}

Entries read_entries(const Place& group) {
  const bool is_compressed = group.has("indptr");
  group.require(is_compressed || group.has("row"),
                "name a dense matrix, or a group with 'indptr' and 'indices', or 'row' and 'col'; "
                "this one holds: ",
                knode::detail::join(list_group(group.file, group.path)));
  Entries entries{read_shape(group)};
  const std::vector<Index>& shape = entries.shape;
  if (!is_compressed) {
    entries.along[0] = (group / "row").integers_below(shape[0]);
    entries.along[1] = (group / "col").integers_below(shape[1]);
    group.require(entries.along[0].size() == entries.along[1].size(), "'row' has ",
                  entries.along[0].size(), " elements, but 'col' ", entries.along[1].size());
    return entries;
  }
  const Place pointers = group / "indptr";
  const std::vector<Index> offsets = pointers.integers_below(Shape::max_size);
  const int axis = compressed_axis(group, shape, std::ssize(offsets) - 1);
  pointers.require(std::ssize(offsets) == shape[axis] + 1, "it has ", offsets.size(),
                   " elements, but the shape asks for ", shape[axis] + 1);
  entries.along[1 - axis] = (group / "indices").integers_below(shape[1 - axis]);
  const Index size = std::ssize(entries.along[1 - axis]);
  pointers.require(
      offsets.front() == 0 && offsets.back() == size && std::ranges::is_sorted(offsets),
      "it must rise from 0 to the number of indices, ", size);
  for (Index list = 0; list < shape[axis]; ++list)
    entries.along[axis].resize(offsets[list + 1], list);
  return entries;
}

HostBitMatrix read_sparse(const Place& group, bool transposed) {
  const Entries entries = read_entries(group);
  const int axis = transposed ? 1 : 0;
  const std::vector<Index>&terms = entries.along[axis], &documents = entries.along[1 - axis];
  const Place data = group / "data";
  std::vector<bool> present(terms.size(), true);
  if (group.has("data")) {
    const HostArray values = read_dataset(data.file, data.path);
    data.require(values.size() == std::ssize(terms), "it has ", values.size(), " elements for ",
                 terms.size(), " entries");
    for (Index k = 0; k < values.size(); ++k) {
      data.require(!std::isnan(values[k]), "element ", k, " is NaN");
      present[k] = values[k] != 0;
    }
  }
  group.check_room(32 * static_cast<double>(entries.shape[axis]));
  std::vector<Index> offsets(entries.shape[axis] + 1);
  for (std::size_t k = 0; k < terms.size(); ++k) offsets[terms[k] + 1] += present[k] ? 1 : 0;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<Index> next = offsets, indices(offsets.back());
  for (std::size_t k = 0; k < terms.size(); ++k) {
    if (present[k]) indices[next[terms[k]]++] = documents[k];
  }
  return HostBitMatrix::sparse(entries.shape[1 - axis], std::move(offsets), std::move(indices));
}

// Returns the first list of names that exists and has one name for each term.
std::vector<std::string> read_names(const Place& matrix, bool is_sparse, bool transposed,
                                    const HostBitMatrix& bits) {
  const std::string folder =
      is_sparse ? matrix.path : matrix.path.substr(0, matrix.path.rfind('/') + 1);
  const Place own{matrix.file, matrix.path + "_terms"},
      shared = Place{matrix.file, folder} / "terms";
  for (const Place& names :
       {own, shared, Place{matrix.file, transposed ? "/var/_index" : "/obs/_index"}}) {
    if (names.path == matrix.path || !is_dataset(names.file, names.path)) continue;
    std::vector<std::string> terms = read_texts(names.file, names.path);
    const Index count = std::ssize(terms);
    if (count == bits.rows()) return terms;
    // A shared list of another length is no error, because it may belong to another matrix.
    names.require(names.path != own.path && count != bits.columns(), "it names ", count,
                  " terms, but the matrix has ", bits.rows(),
                  count == bits.columns() ? "; is it transposed?" : "");
  }
  return {};
}

}  // namespace

TermMatrix read_term_matrix(const std::filesystem::path& file, const std::string& path,
                            bool transposed) {
  const Place place{file, path};
  const bool is_sparse = !is_dataset(file, path);
  TermMatrix matrix{is_sparse ? read_sparse(place, transposed) : read_dense(place, transposed)};
  matrix.terms = read_names(place, is_sparse, transposed, matrix.bits);
  return matrix;
}

void write_term_matrix(OutputFile& file, const TermMatrix& matrix) {
  std::vector<Index> offsets{0}, indices;
  for (Index term = 0; term < matrix.bits.rows(); ++term) {
    std::ranges::copy(matrix.bits.set_columns(term), std::back_inserter(indices));
    offsets.push_back(std::ssize(indices));
  }
  file.write_integers("/indptr", {std::ssize(offsets)}, offsets);
  file.write_integers("/indices", {std::ssize(indices)}, indices);
  file.write_integers("/shape", {2}, {matrix.bits.rows(), matrix.bits.columns()});
  if (!matrix.terms.empty()) file.write_texts("/terms", matrix.terms);
  file.set_attribute("format", "csr");
}

}  // namespace knode::io
