#include "support/support.hpp"

#include <knode/io/detail/hdf5_handle.hpp>
#include <knode/io/input_file.hpp>
#include <knode/io/output_file.hpp>

namespace knode::test {
namespace {

using io::read_dataset;
using io::detail::Handle;

void write_typed(hid_t file, const char* name, hid_t stored, hid_t memory, hsize_t size,
                 const void* data, hid_t creation = H5P_DEFAULT) {
  const Handle dataset(H5Dcreate2(file, name, stored, Handle(H5Screate_simple(1, &size, nullptr)),
                                  H5P_DEFAULT, creation, H5P_DEFAULT));
  REQUIRE(H5Dwrite(dataset, memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0);
}

std::string write_assorted(const Folder& folder) {
  std::string path = folder / "data.h5";
  const Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  const std::array<int, 3> numbers{3, 0, 7};
  write_typed(file, "three", H5T_STD_I32LE, H5T_NATIVE_INT, 1, numbers.data());
  write_typed(file, "u8", H5T_STD_U8LE, H5T_NATIVE_INT, 3, numbers.data());
  write_typed(file, "i64_big", H5T_STD_I64BE, H5T_NATIVE_INT, 3, numbers.data());
  write_typed(file, "f32_big", H5T_IEEE_F32BE, H5T_NATIVE_INT, 3, numbers.data());
  const Handle zipped(H5Pcreate(H5P_DATASET_CREATE));
  const hsize_t two = 2;
  H5Pset_chunk(zipped, 1, &two);
  H5Pset_deflate(zipped, 4);
  write_typed(file, "zipped", H5T_IEEE_F64LE, H5T_NATIVE_INT, 3, numbers.data(), zipped);

  const std::array<signed char, 2> flags{0, 1};
  const Handle boolean(H5Tenum_create(H5T_NATIVE_SCHAR));
  H5Tenum_insert(boolean, "FALSE", flags.data());
  H5Tenum_insert(boolean, "TRUE", flags.data() + 1);
  write_typed(file, "flags", boolean, boolean, 2, flags.data());
  write_typed(file, "letters", H5T_C_S1, H5T_C_S1, 2, "ab");

  struct Row {
    int run;
    float mass;
    std::array<double, 2> momentum;
  };
  const std::array<Row, 2> rows{{{1, 90.5, {1, 2}}, {2, 91.25, {3, 4}}}};
  const Handle row(H5Tcreate(H5T_COMPOUND, sizeof(Row)));
  H5Tinsert(row, "run", offsetof(Row, run), H5T_NATIVE_INT);
  H5Tinsert(row, "mass", offsetof(Row, mass), H5T_NATIVE_FLOAT);
  H5Tinsert(row, "momentum", offsetof(Row, momentum),
            Handle(H5Tarray_create2(H5T_NATIVE_DOUBLE, 1, &two)));
  write_typed(file, "events", row, row, 2, rows.data());
  return path;
}

}  // namespace

TEST_CASE("numbers of any type and fields of tables read as doubles", "[io]") {
  const Folder folder;
  const std::string file = write_assorted(folder);
  for (const char* name : {"/u8", "i64_big", "/f32_big", "//zipped"})
    check_close(read_dataset(file, name), {3, 0, 7}, 0);
  check_close(read_dataset(file, "/flags"), {0, 1}, 0);
  check_close(read_dataset(file, "/events/mass"), {90.5, 91.25}, 0);
  check_close(read_dataset(file, "/events/momentum"), {{2, 2}, {1, 2, 3, 4}}, 0);
}

TEST_CASE("poisson of a count that is stored as an integer", "[io]") {
  const Folder folder;
  Graph graph;
  const Value n = graph.input("n", read_dataset(write_assorted(folder), "/three"));
  CHECK_THAT(evaluate(poisson(graph.constant(2.5), n, PoissonForm::ratio))[0],
             WithinAbs(0.0939293408, 1e-10));
}

TEST_CASE("what cannot be read is named, with what is there", "[io]") {
  const Folder folder;
  const std::string file = write_assorted(folder), whole = read_file(file);
  const std::string held =
      "the file holds: events, f32_big, flags, i64_big, letters, three, u8, zipped";
  CHECK_THROWS_WITH(
      read_dataset(file, "/event"),
      text(file, ":/event: there is no 'event'; did you mean 'events'? (", held, ")"));
  CHECK_THROWS_WITH(read_dataset(file, "/nowhere/x"),
                    text(file, ":/nowhere/x: there is no 'nowhere'; ", held));
  CHECK_THROWS_WITH(read_dataset(file, "/events"), ContainsSubstring("(run, mass, momentum)"));
  CHECK_THROWS_WITH(read_dataset(file, "/events/mas"), ContainsSubstring("did you mean 'mass'"));
  CHECK_THROWS_WITH(read_dataset(file, "/u8/x"), ContainsSubstring("no field 'x'"));
  CHECK_THROWS_WITH(read_dataset(file, "/letters"), ContainsSubstring("does not hold numbers"));
  CHECK_THROWS_WITH(read_dataset(file, "/"), ContainsSubstring("it is a group"));
  CHECK_THROWS_WITH(read_dataset(folder / "none.h5", "/x"),
                    ContainsSubstring("none.h5: No such file"));
  CHECK_THROWS_WITH(
      read_dataset(folder.write("a.csv", "1,2\n"), "/x"),
      ContainsSubstring("cannot be opened as HDF5") && ContainsSubstring("knode convert"));
  CHECK_THROWS_WITH(read_dataset(folder.write("cut.h5", whole.substr(0, whole.size() / 2)), "/u8"),
                    ContainsSubstring("truncated"));
}

TEST_CASE("a link or a virtual dataset that leads nowhere is an error", "[io]") {
  const Folder folder;
  const std::string path = folder / "virtual.h5";
  {
    const Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    const hsize_t size = 2;
    const Handle space(H5Screate_simple(1, &size, nullptr)),
        creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_virtual(creation, space, "source.h5", "/x", space);
    const Handle dataset(
        H5Dcreate2(file, "x", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Lcreate_soft("/gone", file, "link", H5P_DEFAULT, H5P_DEFAULT);
  }
  CHECK_THROWS_WITH(read_dataset(path, "/link"),
                    ContainsSubstring("'link' cannot be opened") && !ContainsSubstring("()"));
  CHECK_THROWS_WITH(read_dataset(path, "/x"),
                    ContainsSubstring("its source source.h5:/x is missing"));
  folder.write_datasets("source.h5", {{"/x", {4, 5}}});
  check_close(read_dataset(path, "/x"), {4, 5}, 0);
}

TEST_CASE("a reserved dataset is written and read by rows", "[io]") {
  const Folder folder;
  const HostArray numbers = Random(2).array({3, 2});
  io::OutputFile file(folder / "out.h5");
  file.reserve("/x", numbers.shape());
  file.write_rows("/x", 1, {2, 2}, numbers.data() + 2);
  file.write_rows("/x", 0, {1, 2}, numbers.data());
  file.commit();
  check_close(read_dataset(folder / "out.h5", "/x"), numbers, 0);
  check_close(io::read_rows(folder / "out.h5", "/x", 2, 1), {{1, 2}, {numbers[4], numbers[5]}}, 0);
  CHECK_THROWS_WITH(io::read_rows(folder / "out.h5", "/x", 2, 2), ContainsSubstring("no 2 rows"));
}

TEST_CASE("an output file appears whole or not at all", "[io]") {
  const Folder folder;
  const std::string path = folder.write("out.h5", "precious");
  {
    io::OutputFile abandoned(path);
    abandoned.write("/x", {1, 2});
  }
  CHECK(read_file(path) == "precious");
  CHECK(folder.list() == std::vector<std::string>{"out.h5"});

  const std::map<std::string, HostArray> arrays{{"/a/b/matrix", Random(1).array({2, 3})},
                                                {"/scalar", 2.5},
                                                {"/empty", HostArray::zeros({0, 4})}};
  std::filesystem::create_symlink(path, folder / "link.h5");
  folder.write_datasets("link.h5", arrays);
  for (const auto& [name, array] : arrays) check_close(read_dataset(path, name), array, 0);
  CHECK(folder.list() == std::vector<std::string>{"link.h5", "out.h5"});

  CHECK_THROWS_WITH(io::OutputFile(folder / "none/out.h5"), ContainsSubstring("No such file"));
  CHECK_THROWS_WITH(io::OutputFile(folder / "."), ContainsSubstring("not a regular file"));
  CHECK_THROWS_WITH(io::OutputFile(path, {folder / "link.h5"}), ContainsSubstring("also an input"));
}

}  // namespace knode::test
