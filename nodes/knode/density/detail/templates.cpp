// Shapes that are made from histograms or from simulated events.

#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/shape.hpp>
#include <knode/density/detail/tables.hpp>
#include <knode/linalg/matrix_product.hpp>
#include <knode/templates/interpolation.hpp>

#include <algorithm>
#include <numbers>

namespace knode::detail::density {
namespace {

constexpr const char* histogram_demand = "the edges must increase, and no content be negative";

Value without_last(const Value& vector) { return slice(vector, {0, vector.shape().size() - 1}); }
Value without_first(const Value& vector) { return slice(vector, {1}); }
Value row_of(const Value& vector, Index row, Index length) {
  return slice(vector, {row * length, (row + 1) * length});
}

// Returns each bin's content divided by its width. Invalid edges are not a fault here, since
// `is_valid_histogram` reports them with their cause.
Value heights_of(const Value& contents, const Value& edges) {
  const auto [content, low, high] = Expression::inputs<3>();
  return elementwise("template", {contents, without_last(edges), without_first(edges)},
                     where(high > low, content / (high - low), 0));
}

Expression is_valid_histogram(Calculus& calculus, const Value& contents, const Value& edges) {
  return equal(
      calculus.scalar(sum_all((contents < 0) | (without_first(edges) <= without_last(edges)))), 0);
}

Value total_of(const Value& contents) {
  const Expression sum = Expression::input(0);
  return elementwise("template", {sum_all(contents)},
                     check(sum, sum > 0, "a template's contents must add up to more than 0"));
}

Features::Edges kinks_at(Calculus& calculus, const Value& places) {
  Features::Edges kinks;
  kinks.place = calculus.add_column(kinks.rows, places);
  return kinks;
}

// The line through the heights at the bins' centres. It is constant beyond the outer centres.
class Polyline {
 public:
  Polyline(Calculus& calculus, const Value& contents, const Value& edges)
      : calculus_(&calculus),
        centers_((without_first(edges) + without_last(edges)) / 2),
        heights_(heights_of(contents, edges)),
        mean_(sum_all(contents * centers_) / total_of(contents)) {
    require(contents.shape().size() >= 2, "it needs at least two bins");
    const Value a = reshape(without_last(heights_), {-1, 1}),
                b = reshape(without_first(heights_), {-1, 1});
    coefficients_ = concatenate({(a + b) / 2, (b - a) / 2}, 1);
  }

  const Value& centers() const { return centers_; }
  const Value& mean() const { return mean_; }
  Expression at(const Expression& x) const { return calculus_->lookup(coefficients_, x, centers_); }

  Expression area(const Expression& a, const Expression& b) const {
    Rows rows;
    const Expression low = calculus_->add_column(rows, without_last(centers_));
    const Expression high = calculus_->add_column(rows, without_first(centers_));
    const Expression left = calculus_->add_column(rows, without_last(heights_));
    const Expression right = calculus_->add_column(rows, without_first(heights_));
    // The first and the last piece also have the constant parts beyond them.
    const Index pieces = rows.size();
    const Expression piece =
        calculus_->add_column(rows, calculus_->graph().constant(counting(pieces)));
    const auto primitive = [&](const Expression& x) {
      const Expression length = where(x < low, 0, where(x < high, x, high) - low);
      return length * (left + (right - left) / (high - low) * length / 2) +
             where(equal(piece, 0) & (x < low), (x - low) * left, 0) +
             where(equal(piece, static_cast<double>(pieces - 1)) & (x >= high), (x - high) * right,
                   0);
    };
    return calculus_->sum(primitive(b) - primitive(a), {rows});
  }

 private:
  Calculus* calculus_;
  Value centers_, heights_, mean_, coefficients_;
};

// Returns the polyline, stretched about its mean and then moved so that the mean lies at `mean`.
Part moved(Calculus& calculus, const Polyline& line, const Expression& x, const Expression& mean,
           const Expression& stretch) {
  const Expression origin = calculus.scalar(line.mean());
  const auto original = [=](const Expression& place) {
    return origin + (place - mean) * (1 / stretch);
  };
  Features::Edges kinks = kinks_at(calculus, line.centers());
  kinks.place = mean + (kinks.place - origin) * stretch;
  return {
      .value = line.at(original(x)),
      .area = [=](const Expression& a,
                  const Expression& b) { return stretch * line.area(original(a), original(b)); },
      .features = {.edges = {kinks}}};
}

// Each parameter adds its shift, as a histosys of HistFactory does.
Value varied_contents(const ShapeInput& input) {
  const Value nominal = input.array("contents");
  if (!input.has("alpha") && !input.has("low") && !input.has("high")) return nominal;
  const Value alpha = reshape(input.array("alpha"), {-1, 1});
  const Index count = alpha.shape().size(), bins = nominal.shape().size();
  const auto variations = [&](const std::string& key) {
    const Value all = input.array(key);
    input.check_rows(key, count);
    require(all.shape().size() == count * bins, "'", key, "' needs ", bins,
            " contents for each of the ", count, " alphas, but it has ", all.shape().size(),
            " in all");
    return reshape(all, {count, bins});
  };
  const Value low = variations("low");
  return max(nominal + sum_axis(histosys(alpha, low, variations("high"), nominal), 0), 0);
}

// A sum of Gaussians, with their mirror images in the two ends of the range if those are wanted.
struct Kernels {
  Calculus* calculus;
  Rows rows;
  Expression weight, width;
  std::optional<double> bandwidth;  ///< as far as it is known now
  std::vector<Expression> centers;

  template <class Term>
  Expression sum(Term term) const {
    Expression all = 0;
    for (const Expression& center : centers) all = all + term(center);
    return calculus->sum(weight * all, {rows});
  }

  // A table of the logarithm keeps the tails accurate. Negative weights get a table of their own.
  Expression tabulated(Variable x, const Interval& range, bool is_weighted) const {
    const int cells = cells_for(3 * (range.high - range.low), bandwidth, 256, 8192);
    const auto table = [&](double sign) {
      Kernels own = *this;
      own.weight = max(sign * weight, 0);
      const Expression exact = own.sum([&](const Expression& center) {
        return flushed_exp(-0.5 * pow(((*calculus)[x] - center) * (1 / width), 2)) * (1 / width);
      });
      return exp(tabulate(*calculus, log(max(exact, sign > 0 ? 1e-290 : 1e-300)), x, range,
                          {cells, 8}, (*calculus)[x]));
    };
    return is_weighted ? table(1) - table(-1) : table(1);
  }
};

}  // namespace

Part template_shape(const ShapeInput& input) {
  Calculus& calculus = input.calculus;
  const Value contents = input.array("contents"), edges = input.edges(contents.shape().size());
  const Value heights = heights_of(contents, edges);
  const Expression x = input.x(), first = calculus.scalar(slice(edges, {0, 1})),
                   last = calculus.scalar(slice(edges, {-1}));
  const auto area = [=, &calculus](const Expression& a, const Expression& b) {
    Rows rows;
    const Expression low = calculus.add_column(rows, without_last(edges)),
                     high = calculus.add_column(rows, without_first(edges));
    const Expression height = calculus.add_column(rows, heights);
    return calculus.sum(height * max(min(b, high) - max(a, low), 0), {rows});
  };
  return {.value = where((x >= first) & (x <= last),
                         calculus.lookup(reshape(heights, {-1, 1}), x, edges), 0),
          .area = area,
          .features = {.edges = {kinks_at(calculus, edges)}},
          .is_valid = is_valid_histogram(calculus, contents, edges),
          .demand = histogram_demand};
}

Part interpolated_template_shape(const ShapeInput& input) {
  Calculus& calculus = input.calculus;
  const Value contents = varied_contents(input), edges = input.edges(contents.shape().size());
  const Polyline line(calculus, contents, edges);
  const Expression stretch = input.number_or("stretch", 1);
  Part part = moved(calculus, line, input.x(),
                    calculus.scalar(line.mean()) + input.number_or("shift", 0), stretch);
  part.is_valid = is_valid_histogram(calculus, contents, edges) & (stretch > 0);
  part.demand = "the edges must increase, no content be negative, and the stretch be positive";
  return part;
}

// The linear form of the method of Baak, Gadatsch, Harrington and Verkerke, Nucl. Instrum. Meth.
// A 771 (2015) 39.
Part moment_morph_shape(const ShapeInput& input) {
  Calculus& calculus = input.calculus;
  const std::vector<double> points = input.constants("points");
  const Value all = input.array("contents");
  const Index count = std::ssize(points), bins = all.shape().size() / std::max<Index>(count, 1);
  constexpr Index most = 20;
  require(count >= 2 && count <= most && std::ranges::is_sorted(points, std::less_equal()),
          "'points' must be 2 to ", most, " rising numbers");
  require(count * bins == all.shape().size(), "'contents' needs a row for each of the ", count,
          " points");
  input.check_rows("contents", count);
  const Value edges = input.edges(bins);
  const Expression at = input.number("at");

  std::vector<Polyline> lines;
  std::vector<Expression> shares, spreads, scales;
  Expression mean = 0, spread = 0;
  Part morph{.is_valid = (at >= points.front()) & (at <= points.back()),
             .demand = std::string("'at' must lie between the first and the last point, each "
                                   "template needs two filled bins, ") +
                       histogram_demand};
  for (Index k = 0; k < count; ++k) {
    const Value contents = row_of(all, k, bins), total = total_of(contents);
    const Polyline& line = lines.emplace_back(calculus, contents, edges);
    const auto piece = [&](Index other) {
      return other < 0 || other == count ? 1 : (at - points[other]) / (points[k] - points[other]);
    };
    const Expression is_below = k == count - 1 ? 1 : at < points[k];
    const Expression is_near =
        (k == 0 ? 1 : at >= points[k - 1]) & (k + 2 >= count ? 1 : at < points[k + 1]);
    const Expression& share =
        shares.emplace_back(where(is_near, where(is_below, piece(k - 1), piece(k + 1)), 0));
    spreads.push_back(calculus.scalar(
        knode::sqrt(sum_all(contents * knode::pow(line.centers() - line.mean(), 2)) / total)));
    scales.push_back(share / calculus.scalar(total));
    mean = mean + share * calculus.scalar(line.mean());
    spread = spread + share * spreads.back();
    morph.is_valid =
        morph.is_valid & is_valid_histogram(calculus, contents, edges) & (spreads.back() > 0);
  }
  std::vector<Part> parts;
  for (Index k = 0; k < count; ++k) {
    const Expression stretch = calculus.precomputed(spread / spreads[k]);
    const Part& part = parts.emplace_back(
        moved(calculus, lines[k], input.x(), calculus.precomputed(mean), stretch));
    scales[k] = calculus.precomputed(scales[k] / stretch);
    morph.value = morph.value + scales[k] * part.value;
    morph.features.add(part.features);
  }
  morph.area = [parts, scales](const Expression& a, const Expression& b) {
    Expression sum = 0;
    for (std::size_t k = 0; k < parts.size(); ++k) sum = sum + scales[k] * parts[k].area(a, b);
    return sum;
  };
  return morph;
}

Part kde_shape(const ShapeInput& input) {
  Calculus& calculus = input.calculus;
  const Expression own = Expression::input(0);
  const Value data = elementwise("kde", {input.array("data")},
                                 check(own, isfinite(own), "'data' is not finite in row {0}"));
  const Value weights = input.has("weights") ? input.array("weights") : equal(data, data);
  require(weights.shape() == data.shape(), "there are ", data.shape().size(),
          " events in 'data' but ", weights.shape().size(), " weights");
  const Value total = sum_all(weights);
  Expression bandwidth;
  if (input.has("bandwidth")) {
    bandwidth = input.number("bandwidth");
  } else {  // By Silverman's rule, for the effective number of events.
    const Value variance =
        sum_all(weights * knode::pow(data - sum_all(weights * data) / total, 2)) / total;
    bandwidth =
        calculus.scalar(knode::sqrt(variance) *
                        knode::pow(4 * sum_all(weights * weights) / (3 * total * total), 0.2));
  }
  const Variable x = input.variable();
  const Interval range = input.range();
  Kernels kernels{
      .calculus = &calculus, .width = bandwidth, .bandwidth = calculus.estimate(bandwidth)};
  const Expression center = calculus.add_column(kernels.rows, data);
  kernels.weight = calculus.add_column(kernels.rows, weights);
  kernels.centers = {center};
  if (input.flag("mirror"))
    kernels.centers = {center, 2 * range.low - center, 2 * range.high - center};

  // By Abramson's rule, a kernel's width is inversely proportional to the square root of a first
  // estimate of the density at its centre.
  if (input.flag("adaptive")) {
    require(calculus.needs(bandwidth).empty(),
            "an adaptive bandwidth cannot depend on an observable");
    // Events far outside the range have no effect on it, and so do not count in the geometric mean.
    const Interval wide{2 * range.low - range.high, 2 * range.high - range.low};
    const Value is_near = (data >= wide.low) & (data <= wide.high),
                counted = is_near * max(weights, 0);
    Points events = calculus.extended({}, {Rows{{{x, data}}}});
    const Value log_pilot = calculus.apply(log(kernels.tabulated(x, wide, false)), events);
    const Value factors =
        knode::exp(is_near * (sum_all(counted * log_pilot) / sum_all(counted) - log_pilot) / 2);
    kernels.width = bandwidth * calculus.add_column(kernels.rows, factors);
  }
  const auto area = [kernels](const Expression& a, const Expression& b) {
    return kernels.sum([&](const Expression& place) {
      return gaussian_area((a - place) / kernels.width, (b - place) / kernels.width);
    });
  };
  return {.value = kernels.tabulated(x, input.reach.value_or(range), input.has("weights")),
          .sign = input.has("weights") ? Part::Sign::any : Part::Sign::positive,
          .area = area,
          .is_valid = bandwidth > 0,
          .demand = "the bandwidth must be positive"};
}

}  // namespace knode::detail::density
