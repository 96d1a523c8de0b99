#include <knode/arrays/axes.hpp>
#include <knode/arrays/detail/short_parts.hpp>
#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/text.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

namespace knode {
namespace {

using namespace detail;
using namespace detail::arrays;

struct SummedShape {
  Shape kept;             ///< with the summed axes, as extents of 1
  Shape dropped;          ///< without them
  std::vector<int> axes;  ///< counted from 0
};

SummedShape summed(const Shape& shape, const std::vector<Index>& axes) {
  std::array<bool, Shape::max_rank> is_summed{};
  for (const Index axis : axes) {
    require(!std::exchange(is_summed[shape.axis("sum_axis", axis)], true), "sum_axis: axis ", axis,
            " is given twice");
  }
  SummedShape result;
  for (int d = 0; d < shape.rank(); ++d) {
    result.kept.push_back(is_summed[d] ? 1 : shape[d]);
    is_summed[d] ? result.axes.push_back(d) : result.dropped.push_back(shape[d]);
  }
  return result;
}

// Describes the part of an array that has the elements start, start + step, ... along one axis.
struct Window {
  Index outer, count, inner;  ///< the part's extents before, along and after the axis
  Index whole_extent, start, step;

  Window(const Shape& whole, int axis, Index start, Index count, Index step)
      : outer(std::accumulate(whole.begin(), whole.begin() + axis, Index{1}, std::multiplies())),
        count(count),
        inner(std::accumulate(whole.begin() + axis + 1, whole.end(), Index{1}, std::multiplies())),
        whole_extent(whole[axis]),
        start(start),
        step(step) {}

  Contraction gather(const ConstArrayRef& whole, const ArrayRef& part, bool accumulate) const {
    Contraction c{{whole.data + start * inner, whole.shape, whole.batch}, {}, part, accumulate};
    // A stride of 0 would mean a sum, so the strides stay positive even if an extent is 0.
    const Index line = std::max<Index>(inner, 1);
    return c
        .over({outer, std::max<Index>(whole_extent, 1) * line, 0, std::max<Index>(count, 1) * line})
        .over({count, step * line, 0, line})
        .over({inner, 1, 0, 1});
  }

  Contraction scatter(const ConstArrayRef& part, const ArrayRef& whole, bool accumulate) const {
    Contraction c = gather(whole, {}, accumulate);
    c.a = part;
    c.target = {whole.data + start * inner, whole.shape, whole.batch};
    for (Axis& axis : c.axes) std::swap(axis.a, axis.target);
    return c;
  }
};

}  // namespace

void sum_axis(const Context& context, const ConstArrayRef& in, const std::vector<Index>& axes,
              const ArrayRef& out) {
  const Shape kept = summed(in.shape, axes).kept;
  check_result("knode::sum_axis", out, kept, {in});
  contract("knode::sum_axis", context,
           broadcast_contraction(in.shape, in, {}, {out.data, kept, out.batch}, false));
}

Value sum_axis(const Value& in, const std::vector<Index>& axes) {
  const SummedShape shape = summed(in.shape(), axes);
  return in.graph().add(
      {.op = "sum_axis",
       .inputs = {in},
       .outputs = {shape.dropped},
       .forward = [=](const Context& c, const Frame& f) { sum_axis(c, f.in[0], axes, f.out[0]); },
       .adds_elements = true,
       .description = Description{Expression::input(0), in.shape(), shape.axes, ""}});
}

Value sum_axis(const Value& in, Index axis) { return sum_axis(in, std::vector{axis}); }

Value sum_all(const Value& in) {
  std::vector<Index> axes(in.shape().rank());
  std::iota(axes.begin(), axes.end(), 0);
  return sum_axis(in, axes);
}

Value reshape(const Value& in, const std::vector<Index>& extents) {
  require(std::ranges::count(extents, -1) <= 1, "reshape: only one extent can be -1");
  Shape shape;
  for (const Index extent : extents) shape.push_back(extent == -1 ? 1 : extent);
  if (const auto rest = std::ranges::find(extents, -1); rest != extents.end()) {
    require(shape.size() > 0 && in.shape().size() % shape.size() == 0,
            "reshape: an array of shape ", in.shape(), " cannot be cut into pieces of ",
            shape.size());
    shape = shape.with(static_cast<int>(rest - extents.begin()), in.shape().size() / shape.size());
  }
  return in.graph().view(in, shape);
}

Value slice(const Value& in, const Slice& range) {
  const Shape shape = in.shape();
  const int axis = shape.axis("slice", range.axis);
  const Index extent = shape[axis], given_stop = range.stop.value_or(extent);
  const auto position = [&](Index i) { return i < 0 ? i + extent : i; };
  const Index start = position(range.start), stop = position(given_stop);
  require(0 <= start && start <= stop && stop <= extent, "slice: ", range.start, ":", given_stop,
          " does not lie in an axis of ", extent, " elements");
  require(range.step >= 1, "slice: the step must be at least 1, not ", range.step);
  const Index step = std::min(range.step, extent + 1);
  const Window window(shape, axis, start, ceil_div(stop - start, step), step);
  return in.graph().add({.op = "slice",
                         .inputs = {in},
                         .outputs = {shape.with(axis, window.count)},
                         .forward =
                             [=](const Context& c, const Frame& f) {
                               contract("knode::slice", c, window.gather(f.in[0], f.out[0], false));
                             },
                         .backward =
                             [=](const Context& c, const Frame& f) {
                               contract("knode::slice::backward", c,
                                        window.scatter(f.out_adjoint[0], f.in_adjoint[0], true));
                             },
                         .adds_elements = true});
}

Value concatenate(const std::vector<Value>& inputs, Index axis) {
  require(!inputs.empty(), "concatenate: it needs at least one input");
  const auto shape_of = [](const Value& in) {
    return in.shape().rank() == 0 ? Shape{1} : in.shape();
  };
  const Shape first = shape_of(inputs.front());
  const int d = first.axis("concatenate", axis);
  Index extent = 0;
  for (const Value& in : inputs) {
    require(shape_of(in).with(d, 0) == first.with(d, 0), "concatenate: the shapes ", first, " and ",
            in.shape(), " differ in more than axis ", d);
    extent += shape_of(in)[d];
  }
  const Shape whole = first.with(d, extent);
  // Up to this number of contractions share a launch.
  constexpr std::size_t most_contractions = 20;
  std::vector<std::pair<std::size_t, Window>> windows;
  std::vector<ShortPart> parts;
  Index start = 0;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const Window window(whole, d, start, shape_of(inputs[k])[d], 1);
    const Index size = inputs[k].shape().size();
    if (inputs.size() > most_contractions && window.outer == 1 && size <= ShortPart::longest) {
      parts.push_back({static_cast<Index>(k), start * window.inner, size});
    } else {
      windows.emplace_back(k, window);
    }
    start += window.count;
  }

  const auto forward = [=](const Context& context, const Frame& frame) {
    std::vector<Contraction> copies;
    copies.reserve(windows.size());
    for (const auto& [k, window] : windows)
      copies.push_back(window.scatter(frame.in[k], frame.out[0], false));
    contract("knode::concatenate", context, copies);
    join_parts(context, frame, parts);
  };
  const auto backward = [=](const Context& context, const Frame& frame) {
    std::vector<Contraction> copies;
    for (const auto& [k, window] : windows) {
      if (frame.in_adjoint[k])
        copies.push_back(window.gather(frame.out_adjoint[0], frame.in_adjoint[k], true));
    }
    contract("knode::concatenate::backward", context, copies);
    split_adjoint(context, frame, parts);
  };
  return inputs.front().graph().add({.op = "concatenate",
                                     .inputs = inputs,
                                     .outputs = {whole},
                                     .forward = forward,
                                     .backward = backward,
                                     .adds_elements = true});
}

void detail::arrays::add_axis_ops(Registry& registry) {
  const Op::Key in{"in", "an array"};
  registry.add({"sum_axis",
                "The sum along axes",
                {in, {"axis", "an axis or a list of them (all)"}},
                [](const Arguments& a) {
                  return a.has("axis") ? sum_axis(a.value("in"), a["axis"].integers())
                                       : sum_all(a.value("in"));
                }});
  registry.add({"reshape",
                "The same elements under another shape",
                {in, {"shape", "a list of extents, one of which may be -1"}},
                [](const Arguments& a) { return reshape(a.value("in"), a["shape"].integers()); }});
  registry.add(
      {"slice",
       "start:stop:step along one axis",
       {in,
        {"start", "the first position (0)"},
        {"stop", "the position after the last (the end)"},
        {"step", "at least 1 (1)"},
        {"axis", "(0)"}},
       [](const Arguments& a) {
         Slice range{
             a.integer_or("start", 0), {}, a.integer_or("step", 1), a.integer_or("axis", 0)};
         if (a.has("stop")) range.stop = a["stop"].integer();
         return slice(a.value("in"), range);
       }});
  registry.add(
      {"concatenate",
       "Arrays joined along one axis",
       {{"in", "a list of arrays; a scalar counts as a vector of one"}, {"axis", "(0)"}},
       [](const Arguments& a) { return concatenate(a.values("in"), a.integer_or("axis", 0)); },
       true});
}

}  // namespace knode
