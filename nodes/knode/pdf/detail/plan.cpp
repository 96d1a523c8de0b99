#include <knode/core/detail/text.hpp>
#include <knode/pdf/detail/plan.hpp>
#include <knode/pdf/detail/shape_list.hpp>

#include <algorithm>

namespace knode::detail::pdf {

const std::vector<ShapeInfo>& shape_infos() {
  static const std::vector<ShapeInfo> infos = [] {
    std::vector<ShapeInfo> all;
    for (int kind = 0; kind < shapes::All::size; ++kind) {
      shapes::All::with(kind, [&]<class Shape>(std::type_identity<Shape>) {
        static_assert(!Shape::positive || sizeof(Shape) <= Table::shape_size * sizeof(double));
        all.push_back({Shape::name,
                       {Shape::keys.begin(), Shape::keys.end()},
                       Shape::demand,
                       Shape::positive,
                       Shape::heavy,
                       has_closed_area<Shape>});
      });
    }
    return all;
  }();
  return infos;
}

std::optional<int> shape_kind(const std::string& pdf) {
  if (pdf == "mixture") return Component::mixture;
  const auto found = std::ranges::find(shape_infos(), pdf, &ShapeInfo::name);
  if (found == shape_infos().end()) return std::nullopt;
  return static_cast<int>(found - shape_infos().begin());
}

std::string Plan::describe(int c) const {
  const Component& component = components[c];
  return text(species_names[component.species], ", ",
              component.kind == Component::mixture ? "mixture" : shape_infos()[component.kind].name,
              " of '", observables[component.observable].name, "'");
}

void Plan::explain(Fault& fault) const {
  const Index cause = fault.element >> ModelFault::place_bits;
  fault.element -= cause << ModelFault::place_bits;
  const Index place = fault.element;
  const auto component = [&] { return describe(static_cast<int>(place)) + ": "; };
  fault.message = [&]() -> std::string {
    switch (cause) {
      case ModelFault::not_finite:
        return place < species ? species_names[place] + ": the yield is not finite"
                               : describe(arguments[place].owner) + ": a setting is not finite";
      case ModelFault::bad_settings:
        return component() + shape_infos()[components[place].kind].demand;
      case ModelFault::bad_integral:
        return component() +
               "its integral over the range is not between 0 and 1e150, or it is not finite in "
               "part of the range";
      case ModelFault::rough_integral:
        return component() + "its integral over the range does not converge";
      case ModelFault::negative_shape:
        return component() + "it is negative in part of the range";
      case ModelFault::negative_sum: {
        const Limits range = limits[0];
        const double x =
            range.edge(static_cast<int>(place / ModelLimits::species), ModelFault::sum_steps);
        return text(species_names[place % ModelLimits::species],
                    ": the yield is negative, and so is the sum of the species at '",
                    observables[0].name,
                    "' = ", format_resolved(x, (range.high - range.low) / 10, 3));
      }
      case ModelFault::cancelling_yields:
        return "the negative yields cancel more than 99.999% of the positive ones";
      case ModelFault::bad_total:
        return "the total yield is not positive";
      case ModelFault::empty_sub_ranges:
        return "the model expects no events in the sub-ranges; if they lie in a far tail, narrow "
               "the range";
      case ModelFault::zero_density:
        return text("the density at event ", place, " is not positive");
      default:
        return text("a PDF is negative or not finite at event ", place);
    }
  }();
}

}  // namespace knode::detail::pdf
