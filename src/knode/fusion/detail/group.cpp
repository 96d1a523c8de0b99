#include <knode/config.hpp>
#include <knode/fusion/detail/group.hpp>

#include <algorithm>

namespace knode::detail::fusion {
namespace {

using expression::Id;
using expression::Opcode;
using expression::Tape;

// Reading a number from main memory takes about as long as this many additions.
constexpr int cost_of_load = on_gpu ? 32 : 16;

// Divides a group's terms into those that are hoisted out of the loop and those that stay in it.
class Cut {
 public:
  struct Choice {
    bool smaller;    ///< the terms that have fewer axes and vary
    bool invariant;  ///< the terms that have fewer axes and do not vary
    bool columns;    ///< the terms with all axes that do not vary
  };

  Cut(const Group& group, Choice choice) : group_(group), facts_(group), choice_(choice) {
    std::vector<Id> roots;
    for (const Group::Result& result : group.results) roots.push_back(result.term);
    for (const Group::Check& check : group.checks) {
      // The step that computes the columns also takes over all checks that do not vary.
      const bool is_moved = choice.columns && !facts_[check.term].varies;
      if (!is_moved && !is_hoisted(check.term)) roots.push_back(check.term);
    }
    const std::vector<bool> reached =
        group.tape.needed(roots, [&](Id id) { return is_hoisted(id); });
    for (Id id = 0; id < group.tape.size(); ++id) {
      if (!reached[id]) continue;
      const Dependencies::Facts facts = facts_[id];
      const bool is_read = is_hoisted(id) || group.tape[id].op == Opcode::load;
      cost += is_read ? (facts.axes == group.axes ? cost_of_load : 0)
                      : operation(group.tape[id].op).cost;
      if (!is_hoisted(id)) continue;
      parts[{facts.axes, facts.varies}].push_back(id);
      if (!facts.varies)
        cached_bytes += sizeof(double) * static_cast<double>(group.grid.size(facts.axes));
      if (facts.axes == group.axes) ++columns;
    }
  }

  bool is_hoisted(Id id) {
    const Dependencies::Facts facts = facts_[id];
    if (facts.cost == 0) return false;
    // Sums over events can only give scalars. A term that varies can therefore be hoisted only if
    // its axes are the first ones, without a gap. Any other term would need an array of sums as its
    // adjoint.
    if (group_.events && facts.varies && (facts.axes & (facts.axes + 1)) != 0) return false;
    if (facts.axes != group_.axes) return facts.varies ? choice_.smaller : choice_.invariant;
    return choice_.columns && !facts.varies && (is_small(group_) || facts.cost >= cost_of_load / 2);
  }

  // Returns whether the group's arrays fit into a cache.
  static bool is_small(const Group& group) { return group.grid.size(group.axes) <= 1 << 15; }

  /// The hoisted terms that the loop reads, by their axes and by whether they vary.
  std::map<std::pair<Axes, bool>, std::vector<Id>> parts;
  int cost = 0;  ///< of the loop, for one element
  int columns = 0;
  double cached_bytes = 0;

 private:
  const Group& group_;
  Dependencies facts_;
  Choice choice_;
};

Cut::Choice choose(const Group& group, const std::function<bool(double)>& may_cache) {
  // Saving this many additions outweighs the launches of another step.
  constexpr double worth_a_step = on_gpu ? 1 << 22 : 1 << 12;
  const bool varies = std::ranges::any_of(group.inputs, &Group::Input::varies);
  Cut::Choice choice{false, varies, false};
  const double saving = Cut(group, choice).cost - Cut(group, {true, true, false}).cost;
  // All ranks must make the same choice, since it decides which derivatives are summed.
  const Index size = group.events ? group.events->total * group.grid.size(group.axes & ~1)
                                  : group.grid.size(group.axes);
  if (saving * static_cast<double>(size) >= worth_a_step) choice.smaller = choice.invariant = true;

  // Columns take memory, so they must give a clear gain.
  const Cut without(group, choice), with(group, {choice.smaller, choice.invariant, varies});
  const bool gains =
      Cut::is_small(group) || with.cost + with.columns * cost_of_load / 4 < without.cost;
  choice.columns = with.columns > 0 && gains && may_cache(with.cached_bytes);
  if (!choice.columns && !may_cache(without.cached_bytes)) choice.invariant = false;
  return choice;
}

// Returns the part of `whole` that gives these results and checks. The terms in `hoisted` become
// inputs of that part. The inputs of `whole` that the part uses are marked in `taken`.
Group extract(const Group& whole, Axes axes, std::vector<Group::Result> results,
              std::vector<Group::Check> checks, const std::map<Id, Group::Input>& hoisted,
              std::vector<bool>& taken) {
  Group part{whole.grid, axes};
  if (has(axes, 0)) part.events = whole.events;
  std::vector<Id> roots;
  std::ranges::transform(results, std::back_inserter(roots), &Group::Result::term);
  std::ranges::transform(checks, std::back_inserter(roots), &Group::Check::term);
  const auto as_input = [&](Id id) -> std::optional<Id> {
    const expression::Term& term = whole.tape[id];
    if (!hoisted.contains(id) && term.op != Opcode::load) return std::nullopt;
    if (term.op == Opcode::load) taken[term.input] = true;
    part.inputs.push_back(term.op == Opcode::load ? whole.inputs[term.input] : hoisted.at(id));
    return part.tape.load(static_cast<int>(part.inputs.size()) - 1);
  };
  const std::vector<bool> needed =
      whole.tape.needed(roots, [&](Id id) { return hoisted.contains(id); });
  const std::vector<Id> copies = part.tape.copy(whole.tape, needed, as_input);
  for (const auto& [node, term] : whole.members) {
    if (needed[term] && !hoisted.contains(term) && !whole.tape[term].operands().empty())
      part.members.push_back({node, copies[term]});
  }
  for (Group::Result& result : results) result.term = copies[result.term];
  for (Group::Check& check : checks) {
    check.term = copies[check.term];
    part.messages[check.node] = whole.messages.at(check.node);
  }
  part.results = std::move(results);
  part.checks = std::move(checks);
  return part;
}

// The derivative of a quotient needs the divisor's reciprocal, and so does a division on a GPU. If
// a divisor is constant and has fewer axes, this makes its reciprocal a term of its own, which can
// then be hoisted.
Group with_reciprocals(const Group& group) {
  Group changed = group;
  Tape& tape = changed.tape = {};
  Dependencies facts(group);
  std::vector<Id> copies;
  for (Id id = 0; id < group.tape.size(); ++id) {
    const expression::Term& term = group.tape[id];
    const auto [a, b, c] = term.all_operands;
    if (term.operands().empty()) {
      copies.push_back(term.op == Opcode::load ? tape.load(term.input) : tape.number(term.number));
    } else if (term.op == Opcode::divide && facts[a].varies && !facts[b].varies &&
               facts[b].axes != 0 && facts[b].axes != facts[id].axes) {
      const Id reciprocal = tape.make(Opcode::divide, tape.number(1), copies[b]);
      copies.push_back(tape.make(Opcode::divide_with, copies[a], copies[b], reciprocal));
    } else {
      copies.push_back(tape.make(term.op, copies[a], copies[b], copies[c], term.message));
    }
  }
  for (Group::Result& result : changed.results) result.term = copies[result.term];
  for (Group::Check& check : changed.checks) check.term = copies[check.term];
  for (Group::Member& member : changed.members) member.term = copies[member.term];
  return changed;
}

}  // namespace

Dependencies::Facts Dependencies::operator[](Id term) {
  constexpr int highest_cost = 1 << 20;
  while (std::ssize(facts_) <= term) {
    const expression::Term& next = group_.tape[static_cast<Id>(facts_.size())];
    Facts own{.cost = operation(next.op).cost};
    if (next.op == Opcode::load)
      own = {group_.inputs[next.input].axes, group_.inputs[next.input].varies};
    for (const Id operand : next.operands()) {
      own.axes |= facts_[operand].axes;
      own.varies |= facts_[operand].varies;
      own.cost = std::min(own.cost + facts_[operand].cost, highest_cost);
    }
    facts_.push_back(own);
  }
  return facts_[term];
}

Group hoist(const Group& original, const std::function<int(Group)>& add_step,
            const std::function<bool(double)>& may_cache) {
  if (original.grid.size(original.axes) == 0) return original;
  const Group group = with_reciprocals(original);
  Cut cut(group, choose(group, may_cache));
  if (cut.parts.empty()) return original;

  // A check goes to the first part that has all that its term depends on.
  Dependencies facts(group);
  std::map<std::pair<Axes, bool>, std::vector<Group::Check>> moved;
  std::vector<Group::Check> remaining;
  for (const Group::Check& check : group.checks) {
    const auto covers = [own = facts[check.term]](const auto& part) {
      return is_within(own.axes, part.first.first) && own.varies == part.first.second;
    };
    const auto part = std::ranges::find_if(cut.parts, covers);
    (part == cut.parts.end() ? remaining : moved[part->first]).push_back(check);
  }

  std::vector<bool> taken(group.inputs.size());
  std::vector<Group> parts;
  std::map<Id, Group::Input> hoisted;
  for (const auto& [kind, terms] : cut.parts) {
    std::vector<Group::Result> results;
    for (const Id term : terms) {
      // Until the parts have become steps, negative numbers stand for them.
      hoisted[term] = {~static_cast<int>(parts.size()), static_cast<int>(results.size()),
                       kind.first, kind.second};
      results.push_back({term, kind.first});
    }
    parts.push_back(extract(group, kind.first, results, moved[kind], {}, taken));
  }
  Group rest = extract(group, group.axes, group.results, remaining, hoisted, taken);
  // An input that no term uses must still be computed, for its faults.
  for (std::size_t k = 0; k < taken.size(); ++k) {
    if (!taken[k]) rest.inputs.push_back(group.inputs[k]);
  }

  // A backward pass takes the adjoint of each result as another input.
  const auto is_too_wide = [](const Group& part) {
    return std::ssize(part.inputs) + std::ssize(part.results) >
           expression::ExpressionLimits::inputs + 1;
  };
  if (is_too_wide(rest) || std::ranges::any_of(parts, is_too_wide)) return original;
  std::vector<int> steps;
  steps.reserve(parts.size());
  for (Group& part : parts) steps.push_back(add_step(std::move(part)));
  for (Group::Input& input : rest.inputs)
    input.step = input.step < 0 ? steps[~input.step] : input.step;
  return rest;
}

}  // namespace knode::detail::fusion
