#include "support/support.hpp"

#include <knode/io/input_file.hpp>
#include <knode/io/table.hpp>

namespace knode::test {
namespace {

using Texts = std::vector<std::string>;

io::Table read(const std::string& content, const io::TableOptions& options = {}) {
  const Folder folder;
  return io::read_table(folder.write("t.csv", content), options);
}

Texts names_of(const io::Table& table) {
  Texts names;
  for (const io::Table::Column& column : table.columns) names.push_back(column.name);
  return names;
}

}  // namespace

TEST_CASE("a table reads the same however it was saved", "[io]") {
  const std::string clean = "run,mass,pt\n7,91.25,-0.5\n8,1250.5,2\n";
  std::string wide = "\xFF\xFE";
  for (const char c : clean) wide += std::string{c, '\0'};
  const Texts forms{
      clean,
      wide,
      "\xEF\xBB\xBFrun,mass,pt\r\n7,91.25,-0.5\r\n\r\n8,1250.5,2\r\n,,\r\n",
      "run,mass,pt\r7,91.25,-0.5\r8,1250.5,2",
      "run;mass;pt\n7;91,25;-0,5\n8;1.250,5;2\n",
      "run;mass;pt\n7;91,25;-0,5\n8;1\u202F250,5;2\n",
      "******\n* run * mass * pt *\n******\n* 7 * 91.25 * -0.5 *\n* 8 * 1250.5 * 2 *\n***\n",
      "sep=;\nrun;mass;pt\n7;91.25;-.5\n8;1250.5;2\n",
      "run\tmass\tpt\n7\t91,25\t\u22120,5\n8\t1250,5\t+2\n",
      "run | mass | pt\n7 | 91.25 | -0.5\n8 | 1250.5\u00A0| 2\n",
      "  run   mass   pt\n  7  0.9125D+02  -50.0-002\n  8  1.2505q3  2.\n",
      "run mass pt\n7 91,25 -0,5\n8 1250,5 2\n",
      "# saved by NumPy's savetxt\n# run mass pt\n7 9.125e1 -5e-1\n#9 1 1\n8 1250.5 2\n",
      "\"run\",\"mass\",\"pt\"\n\"7\",\"91,25\",\"-0,5\"\n\"8\",\"1250,5\",\"2\"\n",
      "run, mass, pt,\n7, 91.25, -0.5,\n8, \"1,250.5\", 2,\n",
      "Muon pairs of 2011\nExported on 3 May, by version 2\n\n" + clean,
      "Muon pairs at 20 \xB0"
      "C,,\nYear,2011,\n,,\n" +
          clean,
      "run,mass,pt\n7,91.25,-0.5\nrun,mass,pt\n# it's \"late\n8,1250.5,2\n\x1A"};
  for (const std::string& form : forms) {
    INFO(form);
    const io::Table table = read(form);
    CHECK(names_of(table) == Texts{"run", "mass", "pt"});
    check_close(table.matrix(), {{2, 3}, {7, 91.25, -0.5, 8, 1250.5, 2}}, 0);
  }
}

TEST_CASE("random tables come back to the bit in any dialect", "[io]") {
  Random random(5);
  for (int round = 0; round < 300; ++round) {
    const char separator = ",;\t| "[random.integer(0, 4)];
    const bool comma = separator != ',' && random.integer(0, 1) == 0,
               named = random.integer(0, 1) == 0;
    const Index rows = random.integer(1, 6), width = random.integer(2, 5);
    const HostArray numbers = random.array({rows, width}, -1e4, 1e4);
    std::ostringstream file;
    file.precision(17);
    for (Index i = named ? -width : 0; i < numbers.size(); ++i)
      (i < 0 ? file << 'c' << -i : file << numbers[i]) << ((i + 1) % width == 0 ? '\n' : separator);
    std::string content = file.str();
    if (comma) std::ranges::replace(content, '.', ',');
    INFO(content);
    check_close(read(content).matrix(), numbers, 0);
  }
}

TEST_CASE("a table's columns keep their kinds", "[io]") {
  const io::Table table = read(
      ",id,ok,x,note\n0,9007199254740993,True,NA,\"a, "
      "\"\"b\"\"\nc\"\n1,-2,FALSE,1.5,=1+1\n2,3,true,,\n");
  CHECK(names_of(table) == Texts{"column_1", "id", "ok", "x", "note"});
  CHECK(get<0>(table.columns[1].values) == std::vector<Index>{9007199254740993, -2, 3});
  CHECK(get<0>(table.columns[2].values) == std::vector<Index>{1, 0, 1});
  CHECK(table.columns[3].missing == 2);
  CHECK(std::isnan(get<1>(table.columns[3].values)[2]));
  CHECK(get<2>(table.columns[4].values) == Texts{"a, \"b\"\nc", "=1+1", ""});

  CHECK(names_of(read(",0,1\n0,1.5,2\n")) == Texts{"column_1", "0", "1"});
  CHECK(names_of(read("\"x\" \"y\"\n\"a\" 1.5 2\n")) == Texts{"column_1", "x", "y"});
  for (const io::TableOptions& options : {io::TableOptions{}, io::TableOptions{.header = 1}})
    CHECK(names_of(read("\"x\"\n\"1\" 1.5\n", options)) == Texts{"column_1", "x"});
  CHECK(read("tag,x\n#1,2\nb,3\n").rows == 2);
  CHECK(read("Masses of 2011\n\nmass in GeV\n91.2\n90\n").columns[0].name == "mass in GeV");
  CHECK(read("x,y\n").rows == 0);
  CHECK(names_of(read("x,y\n")) == Texts{"x", "y"});
}

TEST_CASE("commas and blanks inside cells do not pass for the separator", "[io]") {
  for (const char* form :
       {"Probe;Ort;Masse, g\na;Bonn;1,5\n", "Datum;Zeit;Wert\n01.02.2020;10:00;1,5\n",
        "Beam energy,particle,yield\n10 GeV,pion,1.5\n", "10 GeV,pion,1.5\n", "a;Bonn;1,5\n",
        "tags,kind,x\na;2;c,pion,1.5\n", "who kind x\na pion 1,5\n", "a\t1 2, 3\t1,5\n"}) {
    INFO(form);
    const io::Table table = read(form);
    CHECK(table.columns.size() == 3);
    check_close(table.matrix(), {{1, 1}, {1.5}}, 0);
  }
}

TEST_CASE("no row is lost without a word", "[io]") {
  for (const char* form :
       {"colour,x\n#ff0000,1\n#00ff00,2\n", "name,x\nalice,NA\nbob,1\n", "name,x\nalice,\nbob,1\n",
        "x,y\n#N/A,#N/A\n1,2\n", "x\n1\n\"\"\n", "tag,x\nb,3\n#1,\n"}) {
    INFO(form);
    const io::Table table = read(form);
    CHECK(table.rows == 2);
    CHECK(table.passed_over == 0);
  }
  CHECK(read("# title\nx,y\n#0,1\n1,2\n,\nx,y\n3,4\n\n").passed_over == 3);
}

TEST_CASE("a table that is ambiguous or faulty is refused with its line and the remedy", "[io]") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "t.csv:1: the table is empty"},
      {"x;y\n1;1,234\n", ":2: '1,234' may have decimals or thousands: give --decimal"},
      {"x;y\n1;1.234\n", ":2: '1.234' may have decimals or thousands"},
      {"x;y\n1,5;1.234\n", ":2: column 'y': '1.234' does not go with the decimal mark ','"},
      {"1,5\n2,25\n", ":1: its commas may be decimal or between two columns"},
      {"mass\n1,5\n2,25\n", ":1: this line does not name the 2 columns below it"},
      {"x,y\nGeV,cm\n1,2\n", ":1: this line or the next may name the columns"},
      {"x,y,z\n1,2\n1,2,3\n4,5,6\n", ":2: it has 2 cells, but the table has 3 columns"},
      {"x,y\n1,2\n3,4\n5,6,7\n", ":4: it has 3 cells"},
      {"x,y\n1.2.3,2\n3,4\n5,6\n", ":2: column 'x': '1.2.3' is not a number"},
      {"x,y\n1,2\n3,4\nTotal,6\n", ":4: column 'x': 'Total' is not a number"},
      {"x,y\n1,a\n2,\"b\n3,c\n", ":3: a quote is not closed"},
      {"x,x\n1,2\n", ":1: two columns are named 'x'"},
      {"x,y\n1,2\n#DIV/0!,3\n4,5\n", ":3: column 'x': '#DIV/0!' is not a number"},
      {"tag,x\na,2\n#1,b\n", ":3: column 'x': 'b' is not a number"},
      {",1.5,2.5\na,1,2\n", ":1: this line may be names or numbers"},
      {"\"10\",\"20\"\n1.5,2\n", ":1: this line may be names or numbers"},
      {"# x y\n# cm GeV\n1 2\n", ":1: this line or the next may name the columns"},
      {"alice,NA\nbob,1\n", ":1: this line does not name the 2 columns"},
      {"x,y\n1,2\nThe end\n", ":3: it has 1 cells, but the table has 2 columns; --last-row"},
      {std::string("x\0y", 3), "it is not text"}};
  for (const auto& [content, message] : cases) {
    INFO(content);
    CHECK_THROWS_WITH(read(content), ContainsSubstring(message));
  }
  CHECK(read("x;y\n1;1,234\n", {.decimal = ','}).matrix()[1] == 1.234);
  CHECK(read("x;y\n1;1,234\n", {.decimal = '.'}).matrix()[1] == 1234);
  check_close(read("mass\n1,5\n2,25\n", {.decimal = ','}).matrix(), {{2, 1}, {1.5, 2.25}}, 0);
  CHECK(read("x,y\n1,2\nThe end\n", {.last_row = 2}).rows == 1);
  CHECK(read("1,5\n2,25\n", {.separator = ','}).columns.size() == 2);
  CHECK(names_of(read("x,y\nGeV,cm\n1,2\n", {.header = 1, .first_row = 3})) == Texts{"x", "y"});
  CHECK(read("x,y\n1,2\n3,4\nTotal,6\n", {.text_columns = {"x"}}).rows == 3);
}

TEST_CASE("a text past the limit is refused unread", "[io]") {
  const Folder folder;
  const std::string file = folder.write("huge.csv", "x\n");
  std::filesystem::resize_file(file, std::size_t{5} << 30);
  CHECK_THROWS_WITH(io::read_table(file), ContainsSubstring("a table can take at most 4.0 GiB"));
}

TEST_CASE("convert writes a table's columns, or its matrix", "[io]") {
  const Folder folder;
  const std::string file = folder.write("t.csv", "kind;dE/dx;n\nGG;1,5;2\nGT;;4\n");
  const std::string out = folder / "t.h5", convert = text("knode convert ", file, " -o ", out);
  CHECK(run_or_fail(convert).out ==
        "A table of 2 rows, from line 2 on\n  kind: texts\n"
        "  dE/dx: numbers, 1 of them missing (NaN)\n  n: integers\n");
  CHECK(io::list_group(out) == Texts{"dE%2Fdx", "kind", "n"});
  CHECK(io::read_dataset(out, "/dE/dx")[0] == 1.5);
  CHECK(io::read_texts(out, "/kind") == Texts{"GG", "GT"});
  CHECK(io::dataset_type(out, "/n") == NumberType::int64);
  run_or_fail(convert + " --matrix points --text-column dE/dx");
  check_close(io::read_dataset(out, "/points"), {{2, 1}, {2, 4}}, 0);
  CHECK_THAT(run_or_fail(text("knode convert ",
                              folder.write("magnets.csv", "dipole,2\nsolenoid,3\n"), " -o ", out))
                 .out,
             ContainsSubstring("A table of 2 rows"));
  check_failure(convert + " --symmetry dipole --header 1", 2, "only for a field map");
  check_failure(text("knode convert ", file, " -o ", file), 2, "also an input");
}

}  // namespace knode::test
