// Field maps that are tables with a row for each node.

#include "reference.hpp"

#include <knode/io/field_file.hpp>

namespace knode::test {
namespace {

const FieldFunction sloped = [](const Point& p) {
  return Point{p[0] / 8, 1 + p[1] / 4, p[2] / 16};
};

FieldMap expected_map() {
  return tabulate_map(linspace(-5, 5, 2), linspace(0, 4, 3), linspace(10, 40, 4), sloped);
}

// In a random order, and in units of so many cm and tesla.
std::string node_rows(const std::string& separator, double cm = 1, double tesla = 1) {
  const FieldMap map = expected_map();
  std::vector<std::string> rows;
  for (Index n = 0; n < 24; ++n) {
    const Point p{map.x[n / 12], map.y[n / 4 % 3], map.z[n % 4]};
    std::vector<std::string> cells;
    for (const double x : p) cells.push_back(text(x / cm));
    for (const double b : sloped(p)) cells.push_back(text(b / tesla));
    rows.push_back(detail::join(cells, separator) + "\n");
  }
  std::ranges::shuffle(rows, std::mt19937(1));
  return detail::join(rows, "");
}

std::vector<std::string> warnings;

FieldMap read(const std::string& content, const io::MapOptions& options = {}) {
  const Folder folder;
  warnings.clear();
  return io::read_field_map(folder.write("map.table", content), options, warnings);
}

void check_same(const FieldMap& map, const FieldMap& expected) {
  check_close(map.x, expected.x, 1e-10);
  check_close(map.y, expected.y, 1e-10);
  check_close(map.z, expected.z, 1e-10);
  check_close(map.b, expected.b);
}

const std::string opera =
    "\n 2 3 4 2\n 1 X [M]\n 2 Y [M]\n 3 Z [M]\n 4 BX [GAUSS]\n 5 BY [GAUSS]\n 6 BZ [GAUSS]\n 0\n";

}  // namespace

TEST_CASE("a table of nodes is a map, in the units that its header names", "[tracking]") {
  const std::string in_mm = node_rows(" ", 0.1, 0.1);
  for (const std::string& form :
       {node_rows(" "), "x,y,z,Bx,By,Bz\r\n" + node_rows(","), opera + node_rows("  ", 100, 1e-4),
        "2 3 4\n1 X\n2 Y\n3 Z\n4 BX\n5 BY\n6 BZ\n0 [METRE]\n" + node_rows("\t", 100),
        "# Survey of May\n# x [mm] y [mm] z [mm] Bx [kG] By [kG] Bz [kG]\n" + in_mm,
        "x_mm y_mm z_mm B_x/kG B_y/kG B_z/kG\n" + in_mm,
        "X;Y;Z;BX;BY;BZ\nmm;mm;mm;kG;kG;kG\n" + node_rows(";", 0.1, 0.1),
        "2 3 4\n1 X\n2 Y\n3 Z\n4 BX\n5 BY\n6 BZ\n0 [CGS]\n" + node_rows(" ", 1, 1e-4),
        "% Length unit: millimetres\n% x y z mf.Bx (kG) mf.By (kG) mf.Bz (kG)\n" + in_mm,
        "Dipole, second survey\nx[in] y[in] z[in] Bx By Bz\n" + node_rows(" ", 2.54),
        "Lengths (mm) and fields (kG)\n" + in_mm}) {
    INFO(form);
    check_same(read(form), expected_map());
  }
  check_same(read(in_mm, {.length_unit = "mm", .field_unit = "kG"}), expected_map());
  CHECK(warnings.empty());
  read("x y z Bx[T] By[T] Bz[T]\n" + in_mm);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0],
             ContainsSubstring(":1: no unit of the lengths is named, so cm was assumed"));

  std::string reordered = ",Bz,By,Bx,z,y,x,norm\n";
  for (int n = 0; n < 8; ++n)
    reordered += text(n, ",3,2,", n, ",", n % 2, ",", n / 2 % 2, ",", n / 4, ",9\n");
  check_close(read(reordered).b,
              tabulate({2, 2, 2, 3}, [](Index i) { return i % 3 == 0 ? i / 3 : i % 3 + 1; }));
}

TEST_CASE("a table of nodes that leaves a doubt is refused with its line", "[tracking]") {
  const std::string rows = node_rows(" "), first = rows.substr(0, rows.find('\n') + 1);
  const std::vector<std::pair<std::string, std::string>> cases{
      {rows.substr(first.size()), ":23: its 23 rows do not fill a grid"},
      {rows + first, ":25: it has the same x, y and z as line 1"},
      {opera + rows.substr(first.size()), "ends after 23 nodes, but its header has 24"},
      {rows + "1 2 3 4 5\n", ":25: it has 5 numbers"},
      {rows + "1 2 3 nan 5 6\n", ":25: it has a number that is not finite"},
      {"x y z Ex Ey Ez\n" + rows, ":1: no column is named 'bx'"},
      {"x[ft] y[ft] z[ft] Bx By Bz\n" + rows, ":1: the unit 'ft' of x is none of"},
      {"posZ posX posY fieldZ fieldX fieldY\n" + rows, ":1: no column is named 'x'"},
      {"x,y,z,Bx,By,Bz\n-9,0,10,,,\n" + rows,
       ":2: it looks like a row, but does not have 6 numbers"},
      {"-9 0 10 NA NA NA\n" + rows, ":1: it looks like a row"},
      {"x,y,z,Bx,By,Bz,note\n0,0,0,1,1,1,a\n0,0,1,1,1,1,b\n",
       "six or more numbers and nothing else"},
      {"All lengths in mm\n" + rows,
       ":1: 'mm' may be the unit of the lengths: give the length unit"},
      {"1 2 3 4 5 6 7\n1 2 3 4 5 6 7\n",
       "the rows have 7 numbers, so they need a line of as many names"}};
  for (const auto& [content, message] : cases)
    CHECK_THROWS_WITH(read(content), ContainsSubstring(message));
}

TEST_CASE("convert reads Opera's table, and says what it found", "[tracking]") {
  const Folder folder;
  std::string table =
      " 2 2 2\n 1 X [M]\n 2 Y [M]\n 3 Z [M]\n 4 BX [TESLA]\n 5 BY [TESLA]\n 6 BZ [TESLA]\n 0\n";
  for (int n = 0; n < 8; ++n)
    table +=
        text(n < 4 ? -0.05 : 0.05, ' ', n % 4 < 2 ? -0.05 : 0.05, ' ', 0.1 * (n % 2), " 0 1 0\n");
  CHECK_THAT(run_or_fail(text("knode convert --from map ", folder.write("m.table", table), " -o ",
                              folder / "m.h5"))
                 .out,
             ContainsSubstring("x from -5 to 5 cm") && ContainsSubstring("up to 1 T"));
  const HostArray across = linspace(-5, 5, 2);
  check_same(io::read_field_map(folder / "m.h5"),
             tabulate_map(across, across, linspace(0, 10, 2), [](const Point&) {
               return Point{0, 1, 0};
             }));
}

}  // namespace knode::test
