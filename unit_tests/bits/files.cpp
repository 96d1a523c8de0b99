#include "support/support.hpp"

#include <knode/io/corpus.hpp>
#include <knode/io/detail/hdf5_handle.hpp>
#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

using io::read_dataset;

// Such as "cat:0,2 dog:1 of 3".
std::string spelled(const io::TermMatrix& matrix) {
  std::string all;
  for (Index term = 0; term < matrix.bits.rows(); ++term) {
    std::vector<std::string> documents;
    for (const Index document : matrix.bits.set_columns(term)) documents.push_back(text(document));
    all += text(matrix.terms.empty() ? "" : matrix.terms[term], ':', detail::join(documents, ","),
                ' ');
  }
  return text(all, "of ", matrix.bits.columns());
}

}  // namespace

TEST_CASE("a text reads the same however it was saved", "[bits]") {
  const Folder folder;
  const std::u16string wide = u"\uFEFFCafé, cat!\r\nCAT dog\r\n";
  for (const std::string& content :
       {std::string("Café, cat!\nCAT dog\n"),
        std::string("\xEF\xBB\xBF"
                    "Café, cat!\r\n \r\nCAT dog"),
        std::string("CAFE\u0301\u00A0c\u00ADat\rcat-dog, dog\r\r"),
        std::string(reinterpret_cast<const char*>(wide.data()), 2 * wide.size())}) {
    CHECK(spelled(io::read_corpus({folder.write("a.txt", content)})) ==
          "café:0 cat:0,1 dog:1 of 2");
  }
  CHECK(io::terms_of("Straße ΣΟΦΟΣ x2_y") ==
        std::vector<std::string>{"strasse", "σοφοσ", "x2", "y"});
  CHECK(io::terms_of("a\u200Bb \u0301") == std::vector<std::string>{"a", "b"});
  CHECK(io::terms_of("Straße X2", true) == std::vector<std::string>{"stra", "e", "x2"});
  const io::TermMatrix legacy = io::read_corpus({folder.write("b.txt", "fine\ncaf\xE9 x")});
  CHECK(legacy.terms == std::vector<std::string>{"café", "fine", "x"});
  CHECK_THAT(legacy.warnings.at(0), ContainsSubstring("b.txt:2: this line is not UTF-8"));
  CHECK_THROWS_WITH(io::read_corpus({folder.write("c.txt", " ...\n")}),
                    ContainsSubstring("c.txt: it holds no terms"));
}

TEST_CASE("a vocabulary and cuts choose the terms", "[bits]") {
  const Folder folder;
  const std::string file = folder.write("a.txt", "the b c\nthe c\nthe a b\nthe c d\n"),
                    more = folder.write("b.txt", "a e");
  CHECK(spelled(io::read_corpus({file}, {.min_documents = 2, .max_fraction = 0.75})) ==
        "b:0,2 c:0,1,3 of 4");
  CHECK(spelled(io::read_corpus({file}, {.max_fraction = 0.5, .max_terms = 2})) ==
        "a:2 b:0,2 of 4");
  CHECK(spelled(io::read_corpus({file}, {.vocabulary = folder.write("v.txt", "D\r\n\nz\na")})) ==
        "d:3 z: a:2 of 4");
  CHECK(spelled(io::read_corpus({file, more}, {.document_per_file = true, .min_documents = 2})) ==
        "a:0,1 of 2");
  CHECK_THROWS_WITH(io::read_corpus({file}, {.vocabulary = folder.write("v.txt", "a\nnew york")}),
                    ContainsSubstring("v.txt:2: 'new york' is not one term"));
  CHECK_THROWS_WITH(io::read_corpus({file}, {.vocabulary = folder.write("v.txt", "C++")}),
                    ContainsSubstring("not one term"));
  CHECK_THROWS_WITH(io::read_corpus({file}, {.vocabulary = folder.write("v.txt", "a\nA")}),
                    ContainsSubstring("v.txt:2: 'A' is there twice"));
  CHECK_THROWS_WITH(io::read_corpus({file}, {.min_documents = 5}),
                    ContainsSubstring("none of its 5 terms"));
}

TEST_CASE("dense and sparse matrices read alike", "[bits]") {
  const Folder folder;
  const std::string file = folder.write_datasets("m.h5", {{"dense", {{2, 3}, {0, 2, 1, -1, 0, 0}}},
                                                          {"csr/indptr", {0, 3, 4}},
                                                          {"csr/indices", {2, 0, 1, 0}},
                                                          {"csr/data", {1, 0, 2, 1}},
                                                          {"csr/shape", {2, 3}},
                                                          {"csc/indptr", {0, 1, 2, 3}},
                                                          {"csc/indices", {1, 0, 0}},
                                                          {"csc/shape", {2, 3}},
                                                          {"coo/row", {1, 0, 0, 0}},
                                                          {"coo/col", {0, 2, 1, 2}},
                                                          {"coo/shape", {2, 3}},
                                                          {"bad/row", {0, 2}},
                                                          {"bad/col", {0, 0}},
                                                          {"bad/shape", {2, 3}},
                                                          {"square/indptr", {0, 1, 1}},
                                                          {"square/indices", std::vector{1.0}},
                                                          {"square/shape", {2, 2}}});
  for (const char* path : {"/dense", "/csr", "/csc", "/coo"}) {
    CHECK(spelled(io::read_term_matrix(file, path)) == ":1,2 :0 of 3");
    CHECK(spelled(io::read_term_matrix(file, path, true)) == ":1 :0 :0 of 2");
  }
  CHECK_THROWS_WITH(
      io::read_term_matrix(file, "/bad"),
      ContainsSubstring("m.h5:/bad/row: element 1 is 2, not a whole number from 0 to 1"));
  CHECK_THROWS_WITH(io::read_term_matrix(file, "/square"), ContainsSubstring("csr or csc"));
  CHECK_THROWS_WITH(io::read_term_matrix(file), ContainsSubstring("this one holds: bad, coo"));
}

TEST_CASE("a matrix in tall chunks reads whole, and finds its own names", "[bits]") {
  const Folder folder;
  const std::string path = folder / "m.h5";
  {
    io::OutputFile file(path);
    file.write("/b", HostArray::zeros({2, 4}));
    file.write("/c", HostArray::zeros({3, 4}));
    file.write_texts("/terms", {"x", "y", "z"});
    file.write_integers("/c_terms", {3}, {7, 8, 9});
    file.commit();
  }
  {
    using io::detail::Handle;
    const hsize_t extents[] = {3, 1500000}, chunk[] = {3, 1000};
    std::vector<char> values(extents[0] * extents[1]);
    values[5] = values[extents[1] + 1400000] = values.back() = 1;
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)),
        creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(creation, 2, chunk);
    const Handle dataset(H5Dcreate2(file, "a", H5T_STD_U8LE,
                                    Handle(H5Screate_simple(2, extents, nullptr)), H5P_DEFAULT,
                                    creation, H5P_DEFAULT));
    REQUIRE(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0);
  }
  CHECK(spelled(io::read_term_matrix(path, "/a")) == "x:5 y:1400000 z:1499999 of 1500000");
  CHECK(spelled(io::read_term_matrix(path, "/b")) == ": : of 4");
  CHECK(spelled(io::read_term_matrix(path, "/c")) == "7: 8: 9: of 4");
  CHECK_THROWS_WITH(io::read_term_matrix(path, "/c", true), ContainsSubstring("is it transposed?"));
  CHECK_THROWS_WITH(io::read_term_matrix(path, "/d"), ContainsSubstring("there is no 'd'"));
}

TEST_CASE("convert does not take a faulty map for a text", "[bits]") {
  const Folder folder;
  const std::string convert = text("knode convert -o ", folder / "out.h5", " ");
  const std::string table = folder.write("map.txt", "dipol 1 1 1\n0 0 0 0 1 0\n");
  check_failure(convert + table, 2,
                "did you mean 'dipole'? (if it is no field map, add --from table or --from text)");
  CHECK_THAT(run_or_fail(convert + table + " --from text").out, ContainsSubstring("3 terms in 2"));
  CHECK_THAT(run_or_fail(convert + folder.write("a.txt", "Dipole was off")).out,
             ContainsSubstring("3 terms in 1"));
}

TEST_CASE("the Jargon File has its stated counts", "[bits]") {
  const std::string file = reference_file("data/corpus.txt");
  const Folder folder;
  CHECK(run_or_fail(text("knode convert ", file, " --ascii -o ", folder / "m.h5")).out ==
        "17996 terms in 2307 documents, with 149507 bits set\n");
  if (!is_sanitized)
    CHECK_THAT(run_or_fail(text("knode cooccur ", folder / "m.h5")).out,
               ContainsSubstring("sum to 16036101\n"));

  const std::string pairs =
      folder.write("v.txt", "the\nof\nhacker\nmit\nbug\nfeature\nunix\nkernel\nlisp\nfortran\n");
  run_or_fail(
      text("knode cooccur ", file, " --ascii --vocabulary ", pairs, " -o ", folder / "c.h5"));
  const HostArray counts = read_dataset(folder / "c.h5", "/outputs/cooccurrence");
  check_close(tabulate({10}, [&](Index i) { return counts[11 * i]; }),
              {1864, 1707, 217, 93, 87, 80, 258, 15, 45, 17}, 0);
  check_close(tabulate({5}, [&](Index i) { return counts[22 * i + 1]; }), {1565, 28, 15, 8, 3}, 0);
  CHECK_THAT(run_or_fail(text("knode cooccur ", file, " --term LISP --top 2")).out,
             Catch::Matchers::StartsWith("lisp: mit 0.1129, "));
}

TEST_CASE("cooccur gives the same under a tiny budget, and on three ranks", "[bits]") {
  const Folder folder;
  Random random(1);
  std::string corpus;
  for (int k = 0; k < 4000; ++k)
    corpus += text('t', random.integer(0, random.integer(0, 60)), k % 8 == 7 ? '\n' : ' ');
  const std::string file = folder.write("a.txt", corpus), plain = folder / "plain.h5",
                    out = folder / "out.h5";
  const bool top = GENERATE(false, true);
  const std::string command =
      text("knode cooccur ", file, top ? " --top 4 --score pmi" : "", " -o ");
  const std::string printed = run_or_fail(command + plain).out;
  const auto check = [&](const std::string& launcher, const std::string& flags) {
    INFO(launcher << flags);
    CHECK_THAT(run_or_fail(text(launcher, command, out, flags)).out,
               Catch::Matchers::EndsWith(printed));
    const char* path = top ? "/outputs/top_k/indices" : "/outputs/cooccurrence";
    check_close(read_dataset(out, path), read_dataset(plain, path), 0);
    CHECK(io::read_texts(out, "/outputs/terms") == io::read_corpus({file}).terms);
  };
  check("", " --memory 1.5kB");
  check("", " --balance");
  check("", " --method sparse");
  if (!has_mpi) return;
  check(mpirun(3), " --method sparse --memory 8KiB --split 0,2+1,5");
  check(mpirun(3), "");
  check(mpirun(3), " --memory 8KiB --split 0,2+1,5");
  check(mpirun(3), " --balance");
}

TEST_CASE("cooccur prints associations, and takes a second matrix", "[bits]") {
  const Folder folder;
  const std::string file = folder.write("a.txt", "cat dog\ncat dog\ncat fish\nbird\n");
  CHECK(run_or_fail(text("knode cooccur ", file, " --top 9")).out ==
        "bird:\ncat: dog 0.6667, fish 0.3333\ndog: cat 0.6667\nfish: cat 0.3333\n");
  const std::string other = folder.write_datasets(
      "b.h5", {{"years", {{2, 4}, {1, 1, 0, 0, 0, 0, 1, 1}}}, {"short", {{1, 1}, {1}}}});
  CHECK(run_or_fail(text("knode cooccur ", file, " --term cat --top 2 --score count --with ", other,
                         ":/years"))
            .out == "cat: 0 2, 1 1\n");
  check_failure(text("knode cooccur ", file, " --with ", other, ":/short"), 2,
                "has 4 documents, but");
  check_failure(text("knode cooccur ", file, " --with ", folder.write("c.txt", "a\n\nb\nc\nd")), 2,
                "do not line up");
  run_or_fail(text("knode cooccur ", file, " --min-documents 2 --with ", other, ":/years"));
  check_failure(text("knode cooccur ", file, " --term cow"), 2, "--term cow");
  check_failure(text("knode cooccur ", file, " --memory 10"), 2, "at least 1024 bytes");
  check_failure(text("knode cooccur ", other, ":/years --ascii"), 2, "options for text");
  check_failure(text("knode cooccur ", file, " -o ", file), 2, "also an input");
}

}  // namespace knode::test
