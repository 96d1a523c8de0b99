#include "reference.hpp"

#include <knode/io/field_file.hpp>
#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

// 2 x 2 x 3 nodes, whose numbers count up from 0.
std::string nodes(const std::string& line_end = "\n", int count = 12) {
  std::string lines;
  for (int k = 0; k < count; ++k) lines += text(3 * k, ' ', 3 * k + 1, ' ', 3 * k + 2, line_end);
  return lines;
}

const std::string header = "Dipole\nT\n0 158 2\n0 51 2\n342 602 3\n";

void check_map(const FieldMap& map, Symmetry symmetry, double unit) {
  CHECK(map.symmetry == symmetry);
  CHECK(map.x == std::vector<double>{0, 158});
  CHECK(map.y == std::vector<double>{0, 51});
  CHECK(map.z == std::vector<double>{342, 472, 602});
  check_close(map.b, tabulate({2, 2, 3, 3}, [&](Index i) { return unit * i; }));
}

}  // namespace

TEST_CASE("PandaRoot's and CbmRoot's maps are read as people save them", "[tracking]") {
  const Folder folder;
  const auto read = [&](const std::string& content) {
    return io::read_field_map(folder.write("map.dat", content));
  };
  check_map(read(header + nodes()), Symmetry::dipole, 1);
  check_map(read("Solenoid kG 0 158 2 0 51 2 342 602 3 " + nodes(" ")), Symmetry::solenoid, 0.1);
  check_map(read("Trans\nG\n0 158 2\n0 51 2\n342 602 3\n" + nodes()), Symmetry::trans, 1e-4);
  check_map(read("sym3\n0 158 2\n0 51 2\n342 602 3\nBx[kG] By[kG] Bz[kG]\n" + nodes()),
            Symmetry::sym3, 0.1);
  check_map(read("sym3\n0 158 2\n0 51 2\n342 602 3\n" + nodes()), Symmetry::sym3, 1);
  check_map(read("\xEF\xBB\xBFnosym\r\n\r\n# cm\r\n0.\t1.58D+02\t2\r\n0 +51 2\r\n3.42e2 602 3\r\n" +
                 nodes("\r\n") + "\r\n"),
            Symmetry::none, 1);
}

TEST_CASE("a text map may have titles, other separators and decimal commas", "[tracking]") {
  const Folder folder;
  const auto written = [](const std::string& between, const std::string& format) {
    const auto number = [&](int n) {
      std::string word = format;
      return word.replace(word.find('N'), 1, text(n));
    };
    std::string lines = "Dipole\nT\n";
    for (const auto& [low, high, count] : {std::array{0, 158, 2}, {0, 51, 2}, {342, 602, 3}})
      lines += text(number(low), between, number(high), between, count, '\n');
    for (int k = 0; k < 36; ++k) lines += number(k) + (k % 3 == 2 ? "\n" : between);
    return lines;
  };
  std::string wide = "\xFF\xFE";
  for (const char c : header + nodes("\r\n")) wide += std::string{c, '\0'};
  for (const std::string& form :
       {written(",", "N"), written(",", "N.0"), written(", ", "N"), written(";", "N,0"),
        written("\t", "N0,0E-01"), written(" ", "N,00"), written(",", "\"N,0\""),
        written("|", "N00.0-002"), written(" ", "N.Q0"), wide,
        "Dipole field of 2024, at 3000 A\n\nMeasured at 20 \xB0"
        "C\n" +
            header + nodes(),
        header + "Bx By Bz\n" + nodes()}) {
    INFO(form);
    check_map(io::read_field_map(folder.write("map.dat", form)), Symmetry::dipole, 1);
  }
  CHECK_THROWS_WITH(io::read_field_map(folder.write("map.dat", header + "0.5 1 2\n1,234 0 0\n")),
                    ContainsSubstring(":7: '1,234' does not have the decimal mark '.'"));
}

TEST_CASE("a truncated or inconsistent text map is refused with its line", "[tracking]") {
  const Folder folder;
  const auto check = [&](const std::string& content, const std::string& message) {
    CHECK_THROWS_WITH(io::read_field_map(folder.write("map.dat", content)),
                      ContainsSubstring("map.dat:" + message));
  };
  check("", "1: the file is empty");
  check(header + "Bx (G), By (G), Bz (G)\n" + nodes(), "6: the unit G is not the one named before");
  check("Dipol\n", "1: unknown symmetry 'Dipol'");
  check("r,z,Br,Bz\n0,0,0,2\n", "1: a table of nodes needs x, y and z; a map in r and z must be");
  check("Dipole\nTs\n", "2: expected the unit");
  check("Dipole\nT\n0 158 2\n0 51", "4: the file ends before the number of nodes in y");
  check("Dipole\nT\n0 158 2.5\n", "3: x cannot have 2.5 nodes");
  check("Dipole\nT\n0 1 1000\n0 1 1000\n0 1 1000\n", "5: a map can have at most");
  check(header + nodes("\n", 11), "16: the file ends after 11 of 12 nodes");
  check(header + nodes("\r\n", 13), "18: the file goes on after the 12 nodes");
  check(header + nodes("\n", 3) + "1 2\n" + nodes("\n", 8),
        "17: the file ends after 11 of 12 nodes; line 9 has 2 numbers");
  check(header + nodes("\n", 3) + "1 nan 3\n", "9: expected a component of the field");
}

TEST_CASE("an inconsistent HDF5 map is refused with its dataset", "[tracking]") {
  const Folder folder;
  const auto check = [&](const std::string& name, const std::optional<HostArray>& array,
                         const std::string& message) {
    std::map<std::string, HostArray> datasets{
        {"/x", {0, 1}}, {"/y", {0, 1}}, {"/z", {0, 1, 2}}, {"/b", HostArray::zeros({2, 2, 3, 3})}};
    datasets.erase(name);
    if (array) datasets[name] = *array;
    CHECK_THROWS_WITH(io::read_field_map(folder.write_datasets("map.h5", datasets)),
                      ContainsSubstring("map.h5") && ContainsSubstring(message));
  };
  check("/y", std::nullopt, "/y");
  check("/b", std::nullopt, "/b");
  check("/b", HostArray::zeros({2, 2, 2, 3}), "'b' has the shape [2, 2, 2, 3]");
  check("/z", HostArray{0, 1, 3}, "'z' is not evenly spaced");
  check("/x", HostArray::zeros({2, 2}), "/x: an axis is a vector");

  const std::string whole = read_file(folder / "map.h5");
  CHECK_THROWS_WITH(io::read_field_map(folder.write("cut.h5", whole.substr(0, whole.size() / 2))),
                    ContainsSubstring("cut.h5"));
}

TEST_CASE("convert writes a map that reads the same", "[tracking]") {
  const Folder folder;
  const std::string map = folder.write("map.dat", header + nodes()), out = folder / "map.h5";
  CHECK_THAT(run_or_fail(text("knode convert ", map, " -o ", out)).out,
             ContainsSubstring("[2, 2, 3, 3]"));
  check_map(io::read_field_map(out), Symmetry::dipole, 1);
  check_close(io::read_dataset(out, "/z"), {342, 472, 602});
  run_or_fail(text("knode convert ", map, " --symmetry solenoid -o ", out));
  check_map(io::read_field_map(out), Symmetry::solenoid, 1);

  const std::string cut = folder.write("cut.dat", header + nodes("\n", 5));
  check_failure(text("knode convert ", cut, " -o ", out), 2, "cut.dat:10: the file ends");
  check_map(io::read_field_map(out), Symmetry::solenoid, 1);
  check_failure(text("knode convert ", map, " -o ", map), 2, "map.dat");
}

}  // namespace knode::test
