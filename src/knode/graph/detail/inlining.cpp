#include <knode/graph/detail/inlining.hpp>
#include <knode/graph/detail/traversal.hpp>

#include <algorithm>
#include <set>

namespace knode::detail::graph {
namespace {

using expression::ExpressionLimits;
using expression::Id;
using expression::Opcode;
using expression::Tape;
using fusion::Axes;
using fusion::Group;

// A result of a node, broadcast along some axes of the root's shape.
struct Use {
  int node, port;
  Axes axes;

  auto operator<=>(const Use&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Member {
  Use use;
  const Description* description;
  Tape tape;
  Id root;
  std::vector<Use> inputs;
};

class Inliner {
 public:
  Inliner(const Graph& graph, const Description& description)
      : graph_(graph), shape_(description.shape) {}

  // Collects the members from the root backwards, so that all users of a node come before it.
  void collect(int root, const Description& description, const std::vector<bool>& inlined) {
    try_to_add({root, 0, fusion::axes_of(shape_, shape_)}, description);
    while (!open_.empty()) {
      const Use use = open_.extract(std::prev(open_.end())).value();
      const std::optional<Description>& own = graph_.vertex(use.node).node.description;
      if (!inlined[use.node] || shape_.size() == 0 || !own || !try_to_add(use, *own))
        loads_.push_back(use);
    }
    if (members_.size() == 1) loads_ = members_[0].inputs;
    std::ranges::reverse(members_);
  }

  Group build(const std::vector<bool>& varies) {
    Group group;
    Axes kept = members_.back().use.axes;
    for (const int axis : members_.back().description->summed_axes) kept &= ~(1 << axis);
    std::vector<Axes*> sets{&kept};
    for (Use& use : loads_) sets.push_back(&use.axes);
    for (Member& member : members_) {
      sets.push_back(&member.use.axes);
      for (Use& use : member.inputs) sets.push_back(&use.axes);
    }
    // The axis of events must not be merged with another axis.
    Axes first = 1;
    if (graph_.vertex(members_.back().use.node).node.events) sets.push_back(&first);
    group.grid = fusion::coalesce(shape_, sets);
    group.axes = group.grid.all();

    std::map<Use, Id> terms;
    for (const Use& use : loads_) {
      terms.try_emplace(use, group.tape.load(static_cast<int>(group.inputs.size())));
      group.inputs.push_back({use.node, use.port, use.axes, varies[use.node]});
    }
    fusion::Dependencies facts(group);
    for (const Member& member : members_) {
      const Id term = splice(member, terms, facts, group);
      terms[member.use] = term;
      group.members.push_back({member.use.node, term});
    }
    group.results = {{terms.at(members_.back().use), kept}};
    return group;
  }

 private:
  // Returns the root's axes along which an input of a node varies, where the node has the shape
  // `own` and varies along `axes`. A reshape between that node and the root may have merged an axis
  // that the input has with one that it lacks. The result is then empty.
  std::optional<Axes> axes_of(const Shape& input, const Shape& own, Axes axes) const {
    if (members_.empty()) return fusion::axes_of(input, own);
    const Axes wanted = fusion::axes_of(input, own);
    Axes result = 0;
    Index left = 1;  // the unmatched part of the extents of the node's axes so far
    bool is_wanted = false;
    for (int d = shape_.rank() - 1, next = own.rank() - 1; d >= 0; --d) {
      if (!fusion::has(axes, d)) continue;
      while (left % shape_[d] != 0) {
        if (own[next] > 1 && left > 1 && fusion::has(wanted, next) != is_wanted)
          return std::nullopt;
        if (own[next] > 1) is_wanted = fusion::has(wanted, next);
        left *= own[next--];
      }
      left /= shape_[d];
      if (is_wanted) result |= 1 << d;
    }
    return result;
  }

  bool try_to_add(const Use& use, const Description& description) {
    Member member{use, &description};
    std::set<Use> fresh;
    for (const Value& input : graph_.vertex(use.node).node.inputs) {
      const std::optional<Axes> axes = axes_of(input.shape(), description.shape, use.axes);
      if (!axes) return false;
      const Value source = storage_of(input);
      member.inputs.push_back({source.node(), source.port(), *axes});
      if (!open_.contains(member.inputs.back())) fresh.insert(member.inputs.back());
    }
    member.root = member.tape.copy(description.expression);
    const Index arrays = std::ssize(open_) + std::ssize(loads_) + std::ssize(fresh);
    // The member's loads are already counted among the arrays.
    const int terms = std::max<int>(member.tape.size() - std::ssize(member.inputs), 1);
    if (!members_.empty() &&
        (arrays > ExpressionLimits::inputs || terms_ + terms + arrays > ExpressionLimits::terms)) {
      return false;
    }
    terms_ += terms;
    open_.merge(fresh);
    members_.push_back(std::move(member));
    return true;
  }

  // Copies a member's terms into the group, and makes a list of its checks.
  static Id splice(const Member& member, const std::map<Use, Id>& terms,
                   fusion::Dependencies& facts, Group& group) {
    std::vector<const char*> messages;
    const auto add_check = [&](Id term, bool finite, const char* message) {
      group.checks.push_back(
          {term, finite, member.use.axes, member.use.node, static_cast<int>(messages.size())});
      messages.push_back(message);
    };
    std::vector<Id> copies(member.tape.size());
    for (Id id = 0; id < member.tape.size(); ++id) {
      const expression::Term& term = member.tape[id];
      const auto [a, b, c] = term.all_operands;
      if (term.op == Opcode::load) {
        copies[id] = terms.at(member.inputs[term.input]);
      } else if (term.op == Opcode::constant) {
        copies[id] = group.tape.number(term.number);
      } else if (term.op == Opcode::check ||
                 (term.op == Opcode::with_slope && !facts[copies[b]].varies)) {
        if (term.op == Opcode::check) add_check(copies[b], false, term.message);
        copies[id] = copies[a];
      } else {
        copies[id] = group.tape.make(term.op, copies[a], copies[b], copies[c]);
      }
    }
    if (const std::string& message = member.description->not_finite; !message.empty())
      add_check(copies[member.root], true, expression::interned_message(message));
    group.messages[member.use.node] = messages;
    return copies[member.root];
  }

  const Graph& graph_;
  Shape shape_;
  std::set<Use> open_;
  std::vector<Use> loads_;
  std::vector<Member> members_;
  int terms_ = 0;
};

}  // namespace

std::vector<bool> choose_inlined(const Graph& graph) {
  // A node that several groups use is computed by each of them in two cases. If it is large,
  // storing it would cost more, and if it is tiny, the extra launch would cost more.
  constexpr std::size_t most_groups = 8;
  constexpr Index tiny = 64, large = 1 << 14;

  const std::vector<Value> terms = term_values(graph);
  const std::vector<bool> in_objective = ancestors(graph, terms);
  std::vector<bool> inlined(graph.size()), is_stored(graph.size());
  for (const Value& term : terms) is_stored[storage_of(term).node()] = true;
  std::vector<std::set<int>> groups(graph.size());
  for (int n = graph.size() - 1; n >= 0; --n) {
    if (graph.vertex(n).kind != Vertex::Kind::computed) continue;
    const Node& node = graph.vertex(n).node;
    const Index size = node.outputs[0].size();
    const std::size_t allowed = size <= tiny || size >= large ? most_groups : 1;
    const bool ends_group = node.events || node.stops_gradient;
    inlined[n] = node.description && !ends_group && node.description->shape.size() == size &&
                 !is_stored[n] && !groups[n].empty() && groups[n].size() <= allowed;
    if (!inlined[n]) groups[n] = {n};
    for (const Value& input : node.inputs) {
      // A node that only serves an output must not change how the objective is computed.
      const int source = storage_of(input).node();
      if (in_objective[source] && !in_objective[n]) continue;
      if (!node.description) is_stored[source] = true;
      if (groups[source].size() <= most_groups)
        groups[source].insert(groups[n].begin(), groups[n].end());
    }
  }
  return inlined;
}

Group inline_group(const Graph& graph, int root, const std::vector<bool>& inlined,
                   const std::vector<bool>& varies) {
  const Description& description = graph.vertex(root).node.description.value();
  Inliner inliner(graph, description);
  inliner.collect(root, description, inlined);
  Group group = inliner.build(varies);
  group.events = graph.vertex(root).node.events;
  return group;
}

}  // namespace knode::detail::graph
