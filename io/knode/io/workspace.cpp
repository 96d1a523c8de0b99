#include <knode/core/detail/text.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/json_patch.hpp>
#include <knode/io/detail/json_text.hpp>
#include <knode/io/detail/text_file.hpp>
#include <knode/io/detail/workspace_reader.hpp>
#include <knode/io/workspace.hpp>

#include <algorithm>
#include <set>

namespace knode::io {

namespace fs = std::filesystem;
using detail::JsonValue;
using knode::detail::text;

struct JsonDocument::Contents {
  detail::Json root;
  HistFactoryModel::Origin origin;

  JsonValue value() const { return {root, origin.description}; }

  // Returns a copy with the patch applied. The patch is a part of the document `source`, and
  // messages call it `name`.
  JsonDocument patched(const Contents& source, const JsonValue& patch, const std::string& name,
                       const std::vector<std::string>& warnings = {}) const {
    const auto result = std::make_shared<Contents>(*this);
    detail::apply_patch(result->root, patch);
    result->origin.description += " with the patch " + name;
    std::ranges::copy(source.origin.files, std::back_inserter(result->origin.files));
    for (const auto* list : {&source.origin.warnings, &warnings})
      std::ranges::copy(*list, std::back_inserter(result->origin.warnings));
    return JsonDocument(result);
  }
};

JsonDocument::JsonDocument(const fs::path& file) {
  HistFactoryModel::Origin origin{file.string(), {file}};
  detail::Json root =
      detail::parse_json(detail::read_json_text(file), origin.description, origin.warnings);
  contents_ = std::make_shared<Contents>(Contents{std::move(root), std::move(origin)});
}

JsonDocument::JsonDocument(const std::string& text, const std::string& name) {
  detail::check_json_size(text.size(), name);
  HistFactoryModel::Origin origin{name};
  detail::Json root = detail::parse_json(text, name, origin.warnings);
  contents_ = std::make_shared<Contents>(Contents{std::move(root), std::move(origin)});
}

bool JsonDocument::is_patchset() const { return contents_->root.contains("patches"); }

Patch Patch::read(const std::string& word, const fs::path& folder) {
  // Both the file and the name may hold colons, so the longest part that names a file wins.
  std::error_code absent;
  std::size_t end = word.size();
  while (end != std::string::npos &&
         !fs::exists(detail::path_from(folder, word.substr(0, end)), absent))
    end = end == 0 ? std::string::npos : word.rfind(':', end - 1);
  if (end == std::string::npos) end = std::min(word.rfind(':'), word.size());
  return {JsonDocument(detail::path_from(folder, word.substr(0, end))),
          word.substr(std::min(end + 1, word.size()))};
}

Workspace Workspace::patched(const Patch& patch) const {
  const JsonDocument::Contents& source = *patch.document.contents_;
  if (patch.document.is_patchset()) {
    const Patchset all(*this, patch.document);
    if (patch.name.empty() && all.points().names.size() > 1) {
      source.value().fail(text("this patchset has ", all.points().names.size(),
                               " patches; name one of them, such as '", all.points().names[0],
                               "'. Only CLs and limits take a whole patchset"));
    }
    return all[patch.name.empty() ? 0 : all.find(patch.name)];
  }
  if (!source.root.is_array())
    source.value().fail(
        "this is neither a JSON Patch, which is a list, nor a patchset, which has the key "
        "'patches'");
  if (!patch.name.empty())
    source.value().fail("this is a single patch and no patchset, so it takes no name such as '" +
                        patch.name + "'");
  return Workspace(document_.contents_->patched(source, source.value(), source.origin.description));
}

HistFactoryModel Workspace::model(const std::string& measurement) const {
  HistFactoryModel::Origin origin = document_.contents_->origin;
  auto specification =
      detail::read_specification(document_.contents_->value(), measurement, origin.warnings);
  return {std::move(specification), std::move(origin)};
}

Patchset::Patchset(Workspace background, JsonDocument patchset)
    : background_(std::move(background)), document_(std::move(patchset)) {
  const JsonValue root = document_.contents_->value();
  if (!document_.is_patchset())
    root.fail("this is no patchset, because it lacks the key 'patches'");
  root.allow_keys({"metadata", "patches", "version"});
  detail::check_version(root);
  const JsonValue metadata = root["metadata"];
  for (const JsonValue& label : metadata["labels"].items()) points_.labels.push_back(label.text());
  std::set<std::string_view> taken;
  std::vector<double> values;
  for (const JsonValue& entry : root["patches"].at_least_one_item()) {
    entry.allow_keys({"metadata", "patch"});
    const JsonValue name = entry["metadata"]["name"], coordinates = entry["metadata"]["values"];
    if (!taken.insert(name.text()).second)
      name.fail("an earlier patch is also named '" + name.text() + "'");
    points_.names.push_back(name.text());
    if (coordinates.items().size() != points_.labels.size())
      coordinates.fail(text("expected one value for each of the ", points_.labels.size(),
                            " labels, but found ", coordinates.items().size()));
    for (const JsonValue& value : coordinates.items())
      values.push_back(value.json().is_string() ? knode::detail::not_a_number : value.number());
  }
  points_.values = {{std::ssize(points_.names), std::ssize(points_.labels)}, std::move(values)};

  for (const char* algorithm : {"sha256", "md5"}) {
    if (!metadata.has("digests") || !metadata["digests"].has(algorithm)) continue;
    const JsonDocument::Contents& workspace = *background_.document_.contents_;
    const JsonValue given = metadata["digests"][algorithm];
    const std::string own = detail::digest_of(workspace.root, algorithm);
    if (own.empty() || own == knode::detail::lower_case(given.text())) break;
    warnings_.push_back(text(given.place(), ": this is not the digest of ",
                             workspace.origin.description,
                             ", so the patchset was made for another workspace, and its signals "
                             "may land in the wrong channels"));
    break;
  }
}

std::string Patchset::digest() const {
  return detail::digest_of(document_.contents_->root, "sha256");
}

Index Patchset::find(const std::string& name) const {
  const auto found = std::ranges::find(points_.names, name);
  if (found != points_.names.end()) return found - points_.names.begin();
  const std::string near = knode::detail::near_miss(name, points_.names);
  document_.contents_->value()["patches"].fail(
      "no patch is named '" + name + "'" +
      (near.empty() ? "; the first is '" + points_.names[0] + "'" : near));
}

Workspace Patchset::operator[](Index point) const {
  knode::detail::require(point >= 0 && point < std::ssize(points_.names), "a patchset of ",
                         points_.names.size(), " points has no point ", point);
  const JsonDocument::Contents& source = *document_.contents_;
  return Workspace(background_.document_.contents_->patched(
      source, source.value()["patches"].items()[point]["patch"], "'" + points_.names[point] + "'",
      warnings_));
}

// JSON is YAML too, so a job may be written as JSON.
bool is_workspace(const fs::path& file) {
  const std::string name = knode::detail::lower_case(file.filename().string());
  return name.ends_with(".json.gz") || (name.ends_with(".json") && !detail::starts_as_job(file));
}

}  // namespace knode::io
