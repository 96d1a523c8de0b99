// What is wrong with a workspace or a patch is named with its JSON path.

#include "support/support.hpp"

#include <knode/io/workspace.hpp>

namespace knode::test {
namespace {

HistFactoryModel patched(const std::string& operations) {
  return io::Workspace("inputs/workspace.json")
      .patched({{"[" + operations + "]", "patch"}})
      .model();
}

std::string put(const std::string& path, const std::string& value, const char* op = "replace") {
  return text(R"({"op": ")", op, R"(", "path": ")", path, R"(", "value": )", value, "}");
}

void check_refused(const std::string& operations, const std::string& message) {
  INFO(operations);
  CHECK_THROWS_WITH(patched(operations), ContainsSubstring(message));
}

double objective_of(const HistFactoryModel& model) {
  Graph graph;
  graph.minimize(histfactory(graph, model).statistic);
  return Evaluator(graph).objective().objective[0];
}

constexpr const char *top = "/channels/0/samples/0",
                     *settings = "/measurements/0/config/parameters";

}  // namespace

TEST_CASE("a fault of a workspace is named with its path", "[templates]") {
  for (const auto& [path, value, message] : std::vector<std::array<std::string, 3>>{
           {text(top, "/data/1"), R"("7")", ": expected a number but found a text"},
           {"/channels/0/samples/1/data", "[1]", ": expected 4 numbers"},
           {text(top, "/modifiers/1/type"), R"("normfactr")",
            ": unknown type of modifier 'normfactr'; did you mean"},
           {text(top, "/modifiers/1/data"), "1", ": a normfactor takes no data"},
           {text(top, "/modifiers/2/data/lo_data"), "[]", ": expected 4 numbers"},
           {text(top, "/modifiers/3"), "{}", ": the key 'type' is missing"},
           {"/channels/0/samples/1/modifiers/1/data/lo", "0", ": this number must be positive"},
           {"/channels/1/name", R"("control")", ": an earlier channel is also named"},
           {"/channels/1/samples", "[]", ": this list must not be empty"},
           {"/observations/1/data/2", "-1", ": this number cannot be negative"},
           {"/observations", "[]", ": no observation has the name of the channel 'control'"},
           {text(settings, "/0/bounds/0"), "[2, 1]", ": the lower bound is above"},
           {text(settings, "/0/inits/0"), "3", ": 'lumi' starts at 3, outside its bounds"},
           {settings, "[]", ": the lumi modifier 'lumi' needs an entry"},
           {"/version", R"("2.0.0")", ": knode reads version 1.0.0"}})
    check_refused(put(path, value), path + message);
  check_refused(put(text(settings, "/0/fixd"), "true", "add"),
                "/0/fixd: unknown key; did you mean 'fixed'");
  check_refused(put(text(top, "/modifiers/1/name"), R"("energy_scale")"),
                "is a histosys here, but a normfactor");
  check_refused(
      R"({"op": "copy", "from": "/channels/1/samples/2/modifiers/0", "path": "/channels/1/samples/0/modifiers/0"})",
      "a shapesys belongs to one sample");
  CHECK_THROWS_WITH(
      io::Workspace("inputs/workspace.json").model("serch"),
      ContainsSubstring("/measurements: no measurement is named 'serch'; did you mean"));
}

TEST_CASE("a fault of a patch is named with its path", "[templates]") {
  const std::string sound = put("/version", R"("1.0.0")", "test") + ",";
  check_refused(sound + put("/channels/2/samples/0", "1", "add"),
                "patch: /1/path: the workspace has no list or object at /channels/2/samples");
  check_refused(put("/version/x", "1", "add"), "/0/path: the workspace has no list or object");
  check_refused(put("/channels/9", "1", "add"), "patch: /0: it cannot be applied");
  check_refused(put("channels", "1"), "patch: /0/path: ");
  check_refused(put("/version", "1", "test"), "patch: /0: the test fails");
  check_refused(put("/version", "1", "ad"), "/0/op: unknown operation 'ad'");
  check_refused(R"({"op": "remove", "path": "/version/0"})", "/0/path: the workspace has no value");
  check_refused(R"({"op": "move", "from": "/channels", "path": "/channels/0"})", "into itself");
  check_refused(R"({"op": "add", "path": "/x"})", "patch: /0: the key 'value' is missing");

  const io::Workspace workspace("inputs/workspace.json");
  CHECK_THROWS_WITH(workspace.patched(io::Patch::read("inputs/patchset.json")),
                    ContainsSubstring("name one of them"));
  CHECK_THROWS_WITH(workspace.patched(io::Patch::read("inputs/patchset.json:signl_400_100")),
                    ContainsSubstring("did you mean"));
  CHECK_THROWS_WITH(workspace.patched(io::Patch::read("inputs/workspace.json")),
                    ContainsSubstring("neither a JSON Patch"));
  CHECK_THROWS_WITH(io::Workspace("inputs/patchset.json").model(),
                    ContainsSubstring("this is a patch or a patchset"));
}

TEST_CASE("what passes a limit is refused", "[templates]") {
  CHECK_THROWS_WITH(io::JsonDocument(std::string(1'000'000, '['), "deep"),
                    ContainsSubstring("the limit of 32 levels"));
  std::string deeper, longer = put("/x", text("[\"", std::string(1 << 16, 'x'), "\"]"), "add");
  for (int k = 0; k < 40; ++k) {
    deeper += R"({"op": "copy", "from": "/measurements", "path": "/measurements/0/name"},)";
    longer += R"(,{"op": "copy", "from": "/x", "path": "/x/0"})";
  }
  check_refused(deeper + put("/version", "1"), "deeper than the limit");
  check_refused(longer, "the patch adds more than its limit");

  // A gzipped file may have many members, each of which is small here.
  const Folder folder;
  const std::string piece = folder / "piece.gz", bomb = folder / "bomb.json.gz";
  run_or_fail(text("head -c 16777216 /dev/zero | gzip > ", piece, "; for i in $(seq 200); do cat ",
                   piece, "; done > ", bomb));
  CHECK_THROWS_WITH(io::Workspace(bomb), ContainsSubstring("at most 256"));
}

TEST_CASE("a workspace reads alike however it was saved", "[templates]") {
  const Folder folder;
  const std::string json = read_file("inputs/workspace.json"), packed = folder / "w.json.gz";
  std::string wide = "\xFF\xFE", windows = "\xEF\xBB\xBF";
  for (const char letter : json) {
    wide += {letter, '\0'};
    windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  }
  run_or_fail("gzip -c inputs/workspace.json > " + packed);
  const double expected = objective_of(patched(""));
  for (const std::string& file :
       {packed, folder.write("wide.json", wide), folder.write("W.JSON", windows)}) {
    CHECK(io::is_workspace(file));
    CHECK(objective_of(io::Workspace(file).model()) == expected);
  }
  const std::string bytes = read_file(packed);
  CHECK_THROWS_WITH(io::Workspace(folder.write("cut.json.gz", bytes.substr(0, bytes.size() - 3))),
                    ContainsSubstring("cut short"));
  CHECK_THROWS_WITH(io::JsonDocument(R"({"a": [{"b": [1, NaN]}]})", "text"),
                    ContainsSubstring("text: /a/0/b/1: this is not valid JSON") &&
                        ContainsSubstring("neither NaN"));
  CHECK(io::is_workspace(folder.write("first.json", R"({"version": "1.0.0", "channels": []})")));
  CHECK(
      !io::is_workspace(folder.write("job.json", R"({"version": 1, "inputs": {"channels": 1}})")));
  CHECK(!io::is_workspace(folder.write("other.json", R"({ "parameters": {"x": 1}})")));
}

TEST_CASE("what may not be meant is warned of", "[templates]") {
  const auto warning_of = [](const std::string& operations) {
    return patched(operations).origin().warnings.at(0);
  };
  const std::string twice = text(R"({"op": "copy", "from": ")", top, R"(/modifiers/3", "path": ")",
                                 top, R"(/modifiers/-"})");
  CHECK_THAT(warning_of(twice),
             ContainsSubstring("/modifiers/4: the sample has this modifier twice"));
  CHECK(objective_of(patched(twice)) == objective_of(patched("")));
  CHECK_THAT(warning_of(put("/channels/0/samples/1/name", R"("top")")),
             ContainsSubstring("/samples/0: a later sample"));

  CHECK_THAT(warning_of(put(text(settings, "/1/name"), R"("Top_Norm")")),
             ContainsSubstring("did you mean 'top_norm'"));
  CHECK_THAT(warning_of(put(text(top, "/modifiers/3/data/0"), "-1")),
             ContainsSubstring("is negative"));

  const io::Workspace workspace("inputs/workspace.json");
  const io::Patch signal = io::Patch::read("inputs/patchset.json:signal_400_100");
  CHECK(workspace.patched(signal).model().origin().warnings.empty());
  const io::Workspace other =
      workspace.patched({{"[" + put("/observations/0/data/0", "1") + "]", "patch"}});
  CHECK_THAT(other.patched(signal).model().origin().warnings.at(0),
             ContainsSubstring("/metadata/digests/sha256: this is not the digest"));
}

}  // namespace knode::test
