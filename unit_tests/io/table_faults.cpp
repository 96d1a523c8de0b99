// Tables and texts that are easily misread.

#include "support/support.hpp"

#include <knode/io/corpus.hpp>
#include <knode/io/input_file.hpp>
#include <knode/io/table.hpp>

namespace knode::test {
namespace {

using Texts = std::vector<std::string>;

// Such as "x=1,2 y=a,b".
std::string read(const std::string& content, const io::TableOptions& options = {}) {
  const Folder folder;
  Texts columns;
  for (const auto& column : io::read_table(folder.write("t.csv", content), options).columns) {
    Texts cells;
    std::visit(
        [&](const auto& all) {
          for (const auto& cell : all) cells.push_back(text(cell));
        },
        column.values);
    columns.push_back(column.name + "=" + detail::join(cells, ","));
  }
  return detail::join(columns, " ");
}

void check_refused(const std::string& content, const std::string& message) {
  INFO(content);
  CHECK_THROWS_WITH(read(content), ContainsSubstring(message));
}

}  // namespace

TEST_CASE("a range is not taken for a number with Fortran's exponent", "[io]") {
  const std::string bins = "pt_bin,xsec\n62.5-100,1.2e1\n100.0-150,3.1\n";
  check_refused(bins, ":2: column 'pt_bin': '62.5-100' may be a range");
  check_refused("bin,x\n0.5-100,1\n", "give --text-column bin");
  CHECK(read(bins, {.text_columns = {"pt_bin"}}) == "pt_bin=62.5-100,100.0-150 xsec=12,3.1");
  CHECK(read("x y\n1.500000-100 1\n2.5 2\n") == "x=1.5e-100,2.5 y=1,2");
  CHECK(read("x y\n0.15-100 1.5+100\n0.25E-99 2\n") == "x=1.5e-101,2.5e-100 y=1.5e+100,2");
}

TEST_CASE("names may be words that are numbers too, and a faulty row is no header", "[io]") {
  CHECK(read("particle,true\nmu,1.6\ne,2.4\n") == "particle=mu,e true=1.6,2.4");
  CHECK(read("true,reco\n1.5,1.6\n") == "true=1.5 reco=1.6");
  CHECK(read("x,inf,sup\n1,0,2\n") == "x=1 inf=0 sup=2");
  CHECK(read("mu,true\ne,false\n") == "column_1=mu,e column_2=1,0");
  CHECK(read("name,x\nmu,inf\ne,2\n") == "name=mu,e x=inf,2");
  check_refused("particle,inf\nmu,1.6\n", ":1: this line may be names or numbers");

  check_refused("name,y\n\nfoo,-\nbar,2\nbaz,3\n", ":3: column 'y': '-' is not a number");
  check_refused("name,y\n\nfoo,lost\nbar,2\nbaz,3\n",
                ":1: this line or line 3 may name the columns");
  check_refused("name,y\n# a note\nfoo,lost\nbar,2\nbaz,3\n", "may name the columns");
  check_refused("energy,2011,2012\n1,2,3\n4,5,6\n",
                "if this line names the columns, give --header 1");
  check_refused("foo,?\nbar,2\nbaz,3\n", ":1: this line does not name the 2 columns");
}

TEST_CASE("a long integer in a table is exact, or gets a message", "[io]") {
  const std::string missing = "event,mass\n9007199254740993,1.5\n,2.5\n";
  check_refused(missing, ":2: column 'event': '9007199254740993' would be rounded");
  check_refused("event,mass\n,2.5\n-9007199254740993,1.5\n", ":3: column 'event'");
  check_refused("event,mass\n18446744073709551615,1.5\n", "--text-column");
  CHECK(read(missing, {.text_columns = {"event"}}) == "event=9007199254740993, mass=1.5,2.5");
  CHECK(read("n,x\n9007199254740992,1\n,2\n") == "n=9.00719925474e+15,nan x=1,2");
  CHECK(read("n,x\n602214076000000000000000,1\n0.5,2\n") == "n=6.02214076e+23,0.5 x=1,2");
  CHECK(read("m,x\n5972000000000000000000000.0,1\n3,2\n") == "m=5.972e+24,3 x=1,2");
  const Folder folder;
  CHECK_THAT(
      io::read_table(folder.write("t.csv", "id,x\n9007199254740993,1\n3.5,2\n")).warnings.at(0),
      ContainsSubstring("t.csv:2: column 'id': '9007199254740993' is rounded"));
  CHECK_THROWS_WITH(io::read_table(folder.write("t.csv", "id,x\n9007199254740993,1\n")).matrix(),
                    ContainsSubstring("a matrix of doubles cannot hold"));
}

TEST_CASE("line ends may be mixed, and a tiny number is 0", "[io]") {
  for (const char* form : {"x,y\r1,2\r3,4\n", "x,y\n1,2\r3,4\r\n", "x,y\r\r\n1,2\r\r\n3,4\r"})
    CHECK(read(form) == "x=1,3 y=2,4");
  CHECK(read("x,y\n1e-400,-1.0D-999\n2,3\n") == "x=0,2 y=-0,3");
  check_refused("x,y\n1e400,1\n2,3\n4,5\n", "'1e400' is not a number");
}

TEST_CASE("a table may hold only texts", "[io]") {
  for (const char* form : {"name,city\na,b\nc,d\n", "# people\nname;city\na;b\n\nc;d\n",
                           "sep=;\nname;city\na;b\nc;d\n", "name\tcity\na\tb\nc\td\n"})
    CHECK(read(form) == "name=a,c city=b,d");
  CHECK(read("city\nNew York\ncity\n") == "city=New York,city");
  CHECK(read("a,b\nc,d\n", {.header = 0}) == "column_1=a,c column_2=b,d");
  check_refused("People\nname,city\na,b\n", "--header LINE");
  CHECK(read("People\nname,city\na,b\n", {.header = 2}) == "name=a city=b");
}

TEST_CASE("a second table in a file is not joined to the first", "[io]") {
  const std::string two =
      "#: name: Table 1\n#: RE,P P --> PI+ X\nPT,SIG\n1.0,5.0\n2.0,2.0\n\n"
      "#: RE,P P --> K+ X\nPT,SIG\n1.0,0.7\n2.0,0.4\n";
  check_refused(
      two, ":8: a second table starts here: give --last-row 5 for the first table, or --header 8");
  CHECK(read(two, {.last_row = 5}) == "PT=1,2 SIG=5,2");
  CHECK(read(two, {.header = 8}) == "PT=1,2 SIG=0.7,0.4");
  CHECK(read(two, {.last_row = 10}) == "PT=1,2,1,2 SIG=5,2,0.7,0.4");
  check_refused("# run 1\n# x y\n1 2\n\n# run 2\n# x y\n3 4\n", ":6: a second table starts");
  check_refused("x,y\n1,2\n3,4\n\nu,v,w\n5,6,7\n", ":5: a second table or a footer starts");
  const Folder folder;
  const auto warnings = [&](const std::string& content) {
    return io::read_table(folder.write("t.csv", content)).warnings;
  };
  CHECK_THAT(warnings("# PT SIG\n1 2\n\n# ETA RATIO\n3 4\n").at(0),
             ContainsSubstring(":4: this comment may name the columns of a second table"));
  CHECK(warnings("# PT SIG\n1 2\n# bad run\n3 4\n").empty());
  CHECK(read("# detector A\nx,y\n1,2\n# detector A\nx,y\n3,4\n") == "x=1,3 y=2,4");
}

TEST_CASE("an encoding that is assumed is named, and can be replaced", "[io]") {
  const Folder folder;
  const std::string out = folder / "t.h5", cyrillic = "\xEC\xE0\xF1\xF1\xE0";
  const std::string convert = text("knode convert -o ", out, " ");
  const std::string table = folder.write("t.csv", cyrillic + ",n\n1.5,2\n");
  const Finished assumed = run_or_fail(convert + table);
  CHECK_THAT(assumed.out, ContainsSubstring("Windows-1252") && ContainsSubstring("--encoding"));
  CHECK_THAT(assumed.err, ContainsSubstring("warning") && ContainsSubstring("t.csv:1:"));
  CHECK(run_or_fail(convert + table + " --encoding windows-1251").err.empty());
  CHECK(io::list_group(out) == Texts{"n", "масса"});
  check_failure(convert + table + " --encoding klingon", 2, "the encoding 'klingon' is unknown");

  const std::string stray = folder.write("stray.csv", "größe,note\n1,a\n2,\xB0\n");
  CHECK_THAT(run_or_fail(convert + stray + " -q").err,
             ContainsSubstring("stray.csv:3: this line is not UTF-8"));
  check_failure(convert + stray + " --encoding UTF-8", 2, "not text in UTF-8, from line 3 on");

  const std::string corpus = folder.write("c.txt", cyrillic + " x\n");
  CHECK(io::read_corpus({corpus}, {.encoding = "CP1251"}).terms == Texts{"x", "масса"});
  CHECK_THAT(run_or_fail("knode cooccur " + corpus).err, ContainsSubstring("Windows-1252"));
  const io::Job job(folder.write("job.yaml", "inputs: {" + cyrillic + ": 1}"), builtin_ops());
  CHECK_THAT(job.warnings().at(0), ContainsSubstring("Windows-1252"));
}

TEST_CASE("a ROOT file is called one, wherever it is given", "[io]") {
  const Folder folder;
  const std::string file = folder.write("events.root", std::string("root\0\0\xF3\x20\0\0\0d", 12));
  const std::string convert = text("convert -o ", folder / "out.h5", " ", file);
  for (const std::string& command : {convert, convert + " --from table", "fit " + file,
                                     "cooccur " + file, "topk -k 1 " + file + ":/tree/pt"})
    check_failure("knode " + command, 2,
                  "it is a ROOT file, which knode does not read; convert it with 'python -m knode");
  CHECK(read("root,leaf\n1,2\n") == "root=1 leaf=2");
}

}  // namespace knode::test
