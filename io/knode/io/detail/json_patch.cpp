#include <knode/core/detail/text.hpp>
#include <knode/io/detail/json_patch.hpp>

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

namespace knode::io::detail {
namespace {

using knode::detail::text;

struct Extent {
  Index values = 1, depth = 0;
  std::size_t bytes = 0;  ///< of its keys and texts
};

Extent extent_of(const Json& value) {
  if (value.is_string()) return {.bytes = value.get_ref<const std::string&>().size()};
  Extent whole;
  if (!value.is_structured()) return whole;
  for (auto item = value.begin(); item != value.end(); ++item) {
    const Extent part = extent_of(*item);
    whole.values += part.values;
    whole.depth = std::max(whole.depth, part.depth);
    whole.bytes += part.bytes + (value.is_object() ? item.key().size() : 0);
  }
  ++whole.depth;
  return whole;
}

// The library's messages start with a code of its own.
std::string cause_of(const Json::exception& error) {
  const std::string message = error.what();
  return message.substr(message.find("] ") + 2);
}

// Parses a path, and throws unless it exists in the document. For a new value, only the path's
// parent must exist.
Json::json_pointer pointer_into(const Json& document, const JsonValue& word, bool is_new) try {
  Json::json_pointer pointer(word.text());
  const Json::json_pointer needed = is_new ? pointer.parent_pointer() : pointer;
  if (!document.contains(needed) || (is_new && !document[needed].is_structured())) {
    word.fail(text("the workspace has no ", is_new ? "list or object" : "value", " at ",
                   needed.to_string(), "; is the patch meant for another workspace?"));
  }
  return pointer;
} catch (const Json::exception& error) {
  word.fail(cause_of(error));
}

void append_as_python(std::string& out, const Json& value) {
  if (value.is_number_float()) {
    const std::size_t start = out.size();
    fmt::format_to(std::back_inserter(out), "{}", value.get<double>());
    if (out.find_first_of(".e", start) == std::string::npos) out += ".0";
    return;
  }
  const auto append_text = [&](const std::string& word) {
    const auto needs_escape = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
    if (std::ranges::any_of(word, needs_escape)) {
      out += Json(word).dump();
    } else {
      out.append(1, '"').append(word).append(1, '"');
    }
  };
  if (value.is_string()) return append_text(value.get_ref<const std::string&>());
  if (!value.is_structured()) {
    out += value.dump();
    return;
  }
  out += value.is_object() ? '{' : '[';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) out += ", ";
    if (value.is_object()) {
      append_text(item.key());
      out += ": ";
    }
    append_as_python(out, *item);
  }
  out += value.is_object() ? '}' : ']';
}

}  // namespace

void apply_patch(Json& document, const JsonValue& patch) {
  const std::vector<std::string> kinds{"add", "copy", "move", "remove", "replace", "test"};
  Extent added;
  for (const JsonValue& operation : patch.items()) {
    const std::string& kind = operation["op"].text();
    if (std::ranges::count(kinds, kind) == 0)
      operation["op"].fail("unknown operation '" + kind + "'" +
                           knode::detail::suggestion(kind, kinds));
    const bool has_source = kind == "copy" || kind == "move";
    const JsonValue path = operation["path"];
    pointer_into(document, path, has_source || kind == "add");
    if (kind != "remove") {
      const Extent extent =
          extent_of(has_source ? document[pointer_into(document, operation["from"], false)]
                               : operation["value"].json());
      if (std::ranges::count(path.text(), '/') + extent.depth > JsonLimits::depth)
        operation.fail(
            text("it nests the workspace deeper than the limit of ", JsonLimits::depth, " levels"));
      added.values += extent.values;
      added.bytes += extent.bytes;
      if (added.values > JsonLimits::values / 4 || added.bytes > JsonLimits::bytes / 4) {
        operation.fail(text("the patch adds more than its limit of ", JsonLimits::values / 4,
                            " values or ", knode::detail::format_bytes(JsonLimits::bytes / 4.0),
                            " of text"));
      }
    }
    try {
      // A move is a removal and then an addition, whose place the removal may have changed.
      Json step = operation.json();
      if (kind == "move") {
        const Json::json_pointer from(operation["from"].text());
        if (path.text().starts_with(from.to_string() + "/"))
          path.fail("a value cannot be moved into itself");
        step = {{"op", "add"}, {"path", path.text()}, {"value", document[from]}};
        document.patch_inplace(Json::array({{{"op", "remove"}, {"path", from.to_string()}}}));
        pointer_into(document, path, true);
      }
      document.patch_inplace(Json::array({std::move(step)}));
    } catch (const Json::exception& error) {
      operation.fail(kind == "test"
                         ? "the test fails: the workspace has another value at " + path.text()
                         : "it cannot be applied: " + cause_of(error));
    }
  }
}

std::string digest_of(const Json& document, const std::string& algorithm) {
  const EVP_MD* method = EVP_get_digestbyname(algorithm.c_str());
  std::string written;
  append_as_python(written, document);
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  if (!method ||
      EVP_Digest(written.data(), written.size(), hash.data(), &size, method, nullptr) == 0)
    return "";
  return fmt::format("{:02x}", fmt::join(std::span(hash).first(size), ""));
}

}  // namespace knode::io::detail
