#include <knode/core/detail/text.hpp>
#include <knode/io/detail/text_file.hpp>
#include <knode/io/detail/yaml.hpp>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

namespace knode::io::detail {
namespace {

using knode::detail::format_bytes;
using knode::detail::text;

class Converter {
 public:
  Setting convert(const YAML::Node& node, const std::string& key, int line, int depth) {
    Setting setting{.line = node.IsNull() ? line : node.Mark().line + 1, .key = key};
    if (depth > JobLimits::nesting)
      setting.fail(text("it is nested more than ", JobLimits::nesting, " deep"));
    bytes_ += sizeof(Setting) + key.size() + node.Scalar().size();
    if (bytes_ > JobLimits::expanded_bytes) {
      setting.fail("with its aliases written out, the job takes more than " +
                   format_bytes(JobLimits::expanded_bytes));
    }
    if (node.IsScalar()) {
      setting.kind = Setting::Kind::word;
      setting.word = node.Scalar();
      if (setting.word.find('\0') != std::string::npos)
        setting.fail("a text cannot hold a NUL character");
    } else if (node.IsSequence()) {
      setting.kind = Setting::Kind::list;
      for (const YAML::Node& item : node)
        setting.items.push_back(convert(item, key, setting.line, depth + 1));
    } else if (node.IsMap()) {
      setting.kind = Setting::Kind::map;
      add_entries(node, setting, depth);
    }
    return setting;
  }

 private:
  void add_entries(const YAML::Node& node, Setting& map, int depth) {
    std::set<std::string> keys;
    std::vector<Setting> merged;
    for (const auto& entry : node) {
      const Setting key = convert(entry.first, "", map.line, depth + 1);
      if (!keys.insert(key.text()).second) key.fail("the key '" + key.word + "' is given twice");
      Setting value = convert(entry.second, key.word, key.line, depth + 1);
      value.line = key.line;
      // YAML reads {in: max(a, b)} as the value "max(a" and a key "b)" without a value.
      if (node.Style() == YAML::EmitterStyle::Flow && entry.second.IsNull() && !map.items.empty()) {
        const Setting& last = map.items.back();
        if (const std::string hint = comma_hint(last.word); !hint.empty())
          last.fail(text("'", last.key, "' ends after '", last.word, "'", hint));
      }
      if (key.word != "<<") {
        map.items.push_back(std::move(value));
      } else if (value.kind == Setting::Kind::list) {
        merged = std::move(value.items);
      } else {
        merged.push_back(std::move(value));
      }
    }
    for (const Setting& source : merged) {
      for (const Setting& entry : source.entries()) {
        if (keys.insert(entry.key).second) map.items.push_back(entry);
      }
    }
  }

  std::size_t bytes_ = 0;
};

// Throws if the parser stops advancing. At a token that cannot start a value, such as a comma
// outside all brackets, yaml-cpp 0.7 finds an endless series of empty documents.
class ProgressCheck : YAML::EventHandler {
 public:
  explicit ProgressCheck(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(*this)) continue;
  }

 private:
  using Mark = const YAML::Mark&;
  using Text = const std::string&;

  void OnDocumentStart(Mark mark) override {
    if (mark.pos == last_start_)
      throw YAML::ParserException(mark, text("column ", mark.column + 1, " has a stray character"));
    last_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

  int last_start_ = -1;
};

// Returns a hint at the usual causes of a syntax error that an editor does not show. It looks at
// the error's line and the line before.
std::string hint(const std::string& job, int line) {
  std::istringstream lines(job);
  std::string content;
  for (int k = 0; k <= line && std::getline(lines, content); ++k) {
    if (k + 1 < line) continue;
    if (content.find("\xC2\xA0") != std::string::npos)
      return text("; line ", k + 1, " has a no-break space");
    if (content.find('\t') < content.find_first_not_of(" \t"))
      return text("; line ", k + 1, " is indented with a tab");
    if (content.find('"') < content.find('\\') && content.find('\\') != std::string::npos)
      return text("; line ", k + 1, " has a backslash in double quotes: use single ones");
  }
  return "";
}

// Returns a hint about '*' and '-', which mean something else to YAML at the start of a value.
std::string sign_hint(const std::string& error) {
  if (error.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR) || error == YAML::ErrorMsg::ALIAS_NOT_FOUND)
    return "; YAML takes a '*' at the start of a value for an alias, not for a product";
  if (error == YAML::ErrorMsg::BLOCK_ENTRY)
    return "; YAML takes a '-' and a space for an item of a list, so write a minus sign as in -x";
  return "";
}

}  // namespace

std::string comma_hint(const std::string& word) {
  if (std::ranges::count(word, '(') <= std::ranges::count(word, ')')) return "";
  return "; inside [ ] and { }, YAML ends a value at a comma, so put an expression with commas in "
         "quotes";
}

std::string read_job_text(const std::filesystem::path& file, std::vector<std::string>& warnings) {
  return read_text(
      file, {"a job", JobLimits::bytes, "put large arrays into HDF5 files", "save it as UTF-8"}, {},
      warnings);
}

Setting parse_yaml(const std::string& text) {
  try {
    const ProgressCheck ends(text);
    std::vector<YAML::Node> documents;
    for (const YAML::Node& document : YAML::LoadAll(text)) {
      if (!document.IsNull()) documents.push_back(document);
    }
    if (documents.empty()) throw SettingError(1, "the job is empty");
    if (documents.size() > 1)
      throw SettingError(documents[1].Mark().line + 1,
                         "a job is one YAML document, but a second starts here");
    return Converter().convert(documents[0], "", 1, 0);
  } catch (const YAML::Exception& error) {
    // That is yaml-cpp's word for running into its own limit on depth.
    const bool too_deep = error.msg == YAML::ErrorMsg::BAD_FILE;
    if (too_deep) throw SettingError(error.mark.line + 1, "it is nested too deep");
    const std::string unseen = hint(text, error.mark.line);
    throw SettingError(error.mark.line + 1, "it is not valid YAML: " + error.msg +
                                                (unseen.empty() ? sign_hint(error.msg) : unseen));
  }
}

}  // namespace knode::io::detail
