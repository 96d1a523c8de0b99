#include <knode/core/detail/text.hpp>
#include <knode/graph/registry.hpp>

namespace knode {
namespace {

// A name in a job cannot be "12" or ".inf", but a parameter may be called "nan" or "infinity".
bool is_name(const Setting& setting) {
  return setting.kind == Setting::Kind::word && !detail::is_numeral(setting.word);
}

}  // namespace

Value Arguments::resolve(const Setting& setting) const {
  if (!is_name(setting)) return graph_.constant(setting.array());
  return resolve(setting.word);
}

Value Arguments::value(std::string_view key) const {
  const Setting& setting = settings_[key];
  if (setting.kind == Setting::Kind::list && !setting.items.empty() && is_name(setting.items[0])) {
    if (setting.items.size() > 1) {
      // YAML may have split a function call at its commas. Resolving the first piece then throws an
      // error that explains this.
      if (setting.items[0].word.find('(') != std::string::npos) resolve(setting.items[0]);
      setting.fail(detail::text("'", key, "' takes one array, not ", setting.items.size()));
    }
    return resolve(setting.items[0]);
  }
  return resolve(setting);
}

Value Arguments::value_or(std::string_view key, double fallback) const {
  return has(key) ? value(key) : graph_.constant(fallback);
}

Index Arguments::integer_or(std::string_view key, Index fallback) const {
  return settings_.integer_or(key, fallback);
}

std::vector<Value> Arguments::values(std::string_view key) const {
  std::vector<Value> result;
  for (const Setting& item : settings_[key].list()) result.push_back(resolve(item));
  return result;
}

void Registry::add(Op op) {
  detail::require(!ops_.contains(op.name), "the op '", op.name, "' is registered twice");
  const std::string name = op.name;
  ops_.emplace(name, std::move(op));
}

const Op& Registry::operator[](std::string_view name) const {
  if (const auto found = ops_.find(name); found != ops_.end()) return found->second;
  throw InputError(detail::text("unknown op '", name, "'", detail::suggestion(name, names())));
}

std::vector<std::string> Registry::names() const { return detail::keys_of(ops_); }

}  // namespace knode
