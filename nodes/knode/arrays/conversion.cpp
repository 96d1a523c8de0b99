#include <knode/arrays/conversion.hpp>
#include <knode/core/detail/launch.hpp>

namespace knode {
namespace {

using namespace detail;

template <class From, class To>
struct ConvertKernel {
  const From* in;
  To* out;
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.for_each([*this](Index i) { out[i] = static_cast<To>(in[i]); });
    if constexpr (std::is_integral_v<From> && sizeof(From) == 8 && std::is_same_v<To, double>) {
      constexpr double beyond = std::is_signed_v<From> ? 0x1p63 : 0x1p64;
      tile.inspect([*this](Index i) {
        const auto rounded = static_cast<double>(in[i]);
        if (rounded >= beyond || static_cast<From>(rounded) != in[i]) record(faults, 0, i);
      });
    }
  }
};

}  // namespace

void detail::arrays::convert(const Context& context, const ConstNumberArrayRef& in,
                             const NumberArrayRef& out) {
  static constexpr const char* message[] = {
      "element {0} is an integer that a double cannot hold exactly; subtract an origin, or convert "
      "the array to doubles yourself"};
  const FaultSink faults = context.faults(1, message);
  with_number_type(in.type, [&]<class From>(From) {
    with_number_type(out.type, [&]<class To>(To) {
      for_each_tile("knode::convert", context, {1, in.size()},
                    ConvertKernel<From, To>{static_cast<const From*>(in.data),
                                            static_cast<To*>(out.data), faults});
    });
  });
}

arrays::Stored detail::arrays::stored_form(const Value& value) {
  const Node& node = value.graph().vertex(value.node()).node;
  return node.input_type ? Stored{node.inputs[0], *node.input_type}
                         : Stored{value, NumberType::float64};
}

Value detail::arrays::as_doubles(const Stored& stored) {
  if (stored.type == NumberType::float64) return stored.value;
  Graph& graph = stored.value.graph();
  const Value doubles = graph.add(
      {.op = "convert",
       .inputs = {stored.value},
       .outputs = {stored.value.shape()},
       .forward = [stored](const Context& c,
                           const Frame& f) { convert(c, stored.view(f.in[0]), f.out[0]); },
       .input_type = stored.type});
  return is_floating(stored.type) ? doubles : graph.declare_integer(doubles);
}

Value external_numbers(Graph& graph, const std::string& name, const ConstNumberArrayRef& array) {
  const ConstArrayRef memory(static_cast<const double*>(array.data), array.shape, array.batch);
  if (array.type == NumberType::float64) return graph.external(name, memory);
  return arrays::as_doubles({graph.external(name + ".stored", memory), array.type}).named(name);
}

}  // namespace knode
