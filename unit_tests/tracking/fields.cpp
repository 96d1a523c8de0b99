#include "reference.hpp"

namespace knode::test {
namespace {

constexpr double single = 1e-6;

HostArray look_up(const Field& field, const std::vector<Point>& points) {
  Graph graph;
  return evaluate(field_at(field, graph.constant(rows(points))));
}

void check_field(const Field& field, const std::vector<Point>& points,
                 const FieldFunction& expected, double tolerance = single) {
  std::vector<Point> values(points.size());
  std::ranges::transform(points, values.begin(), expected);
  check_close(look_up(field, points), rows(values), tolerance);
}

std::vector<Point> random_points(Random& random, double half_width) {
  std::vector<Point> points(1000);
  for (Point& point : points) point = random_point(random, half_width);
  return points;
}

// Its grid starts at none of the origin's coordinates.
FieldMap random_map(Random& random) {
  const auto axis = [&] {
    return linspace(random.uniform(-3, -1), random.uniform(1, 3), random.integer(2, 7));
  };
  const HostArray x = axis(), y = axis(), z = axis();
  return {.x = x.values(),
          .y = y.values(),
          .z = z.values(),
          .b = random.array({x.size(), y.size(), z.size(), 3}, -1, 1)};
}

// Applies a rule to each coordinate and its axis.
template <class Rule>
FieldFunction folded(const FieldMap& map, Rule rule) {
  return [&map, rule](const Point& p) {
    return trilinear(map)({rule(p[0], map.x), rule(p[1], map.y), rule(p[2], map.z)});
  };
}

}  // namespace

TEST_CASE("a map is interpolated, moved and scaled", "[tracking]") {
  Random random(GENERATE(1, 2, 3, 4));
  const FieldMap map = random_map(random);
  const std::vector<Point> points = random_points(random, 3);
  check_field(Field(map), points, trilinear(map));
  const Point position{0.5, -1, 0.25};
  check_field(Field(map, {.position = position, .scale = -1.5}), points,
              [&](const Point& p) { return -1.5 * trilinear(map)(p - position); });
  // Each weight has 8 bits.
  check_field(Field(map, {.lookup = Lookup::texture}), points, trilinear(map), 3 * 2.0 / 256);
}

TEST_CASE("the nearest node, and a map that is clamped or repeats", "[tracking]") {
  Random random(GENERATE(1, 2, 3));
  const FieldMap map = random_map(random);
  const std::vector<Point> points = random_points(random, 6);
  using Axis = std::vector<double>;
  check_field(Field(map, {.lookup = Lookup::nearest, .outside = Outside::clamp}), points,
              folded(map, [](double x, const Axis& axis) {
                return std::ranges::min(axis, {}, [&](double node) { return std::abs(node - x); });
              }));
  check_field(Field(map, {.outside = Outside::clamp}), points,
              folded(map, [](double x, const Axis& axis) {
                return std::clamp(x, axis.front(), axis.back());
              }));
  check_field(Field(map, {.outside = Outside::wrap}), points,
              folded(map, [](double x, const Axis& axis) {
                const double period = axis.back() - axis.front();
                return x - period * std::floor((x - axis.front()) / period);
              }));
}

TEST_CASE("the faces belong to a map, whichever way its axes run", "[tracking]") {
  const FieldFunction linear = [](const Point& p) { return Point{p[0], p[1] / 2, p[2] - p[0]}; };
  const HostArray x = GENERATE(linspace(1, 4, 4), linspace(4, 1, 4));
  const Field field(tabulate_map(x, linspace(-2, 6, 3), linspace(0.1, 0.7, 7), linear));
  check_field(field, {{4, 6, 0.7}, {1, -2, 0.1}, {4, 0, 0.33}, {2.5, 6, 0.1}}, linear);
  check_close(look_up(field, {{4 + 1e-9, 0, 0.3}, {2, 0, 0.1 - 1e-9}, {1e300, 0, 0}}),
              HostArray::zeros({3, 3}), 0);
  CHECK(std::isnan(look_up(field, {{2, not_a_number, 0.3}})[0]));
}

TEST_CASE("each symmetry has its signs", "[tracking]") {
  const HostArray axis = linspace(0, 2, 3);
  FieldMap map = tabulate_map(axis, axis, axis, [](const Point&) { return Point{1, 2, 3}; });
  const auto check = [&](const char* name, const std::vector<Point>& expected) {
    INFO(name);
    map.symmetry = parse_symmetry(name);
    const std::vector<Point> points{{1, 1, 1},   {-1, 1, 1}, {1, -1, 1},
                                    {-1, -1, 1}, {1, 1, -1}, {-1, -1, -1}};
    check_close(look_up(Field(map), points), rows(expected), 0);
  };
  check("nosym", {{1, 2, 3}, {}, {}, {}, {}, {}});
  check("Trans", {{1, 2, 3}, {-1, 2, 3}, {}, {}, {}, {}});
  check("Dipole", {{1, 2, 3}, {-1, 2, 3}, {-1, 2, -3}, {1, 2, -3}, {}, {}});
  check("sym2", {{1, 2, 3}, {-1, 2, 3}, {-1, 2, -3}, {1, 2, -3}, {}, {}});
  check("Solenoid", {{1, 2, 3}, {-1, 2, 3}, {1, -2, 3}, {-1, -2, 3}, {}, {}});
  check("sym3", {{1, 2, 3}, {-1, 2, 3}, {-1, 2, -3}, {1, 2, -3}, {1, 2, -3}, {1, 2, 3}});
}

TEST_CASE("the gap between a map and its mirror image is interpolated", "[tracking]") {
  Random random(1);
  const std::vector<Point> points = random_points(random, 3);
  // Each is linear in every coordinate and has the signs of its symmetry, so it is reproduced.
  const FieldFunction solenoid = [](const Point& p) { return Point{p[0] * p[2], p[1] * p[2], 2}; };
  const FieldFunction dipole = [](const Point& p) { return Point{p[0] * p[1], 2, p[1] * p[2]}; };
  const HostArray whole = linspace(-3, 3, 3), centres = linspace(0.5, 3.5, 4);
  const auto check = [&](Symmetry symmetry, const HostArray& half, const FieldFunction& field) {
    FieldMap map = tabulate_map(half, half, symmetry == Symmetry::sym3 ? half : whole, field);
    map.symmetry = symmetry;
    check_field(Field(map), points, field, 10 * single);
  };
  for (const HostArray& half : {centres, linspace(1, 41, 2), linspace(3.3, 1.3, 6)})
    check(Symmetry::solenoid, half, solenoid);
  check(Symmetry::dipole, centres, dipole);
  check(Symmetry::sym3, centres, dipole);

  const FieldMap axial{.r = centres.values(), .z = {-3, 3}, .b = tabulate({4, 2, 2}, [&](Index i) {
                                                              return i % 2 == 0 ? centres[i / 4]
                                                                                : 2;
                                                            })};
  check_field(
      Field(axial), random_points(random, 2),
      [](const Point& p) {
        return Point{p[0], p[1], 2};
      },
      10 * single);
}

TEST_CASE("a cylindrical map turns its components", "[tracking]") {
  Random random(1);
  const HostArray r = linspace(GENERATE(0.0, 1.0), 3, 5), z = linspace(-2, 2, 3);
  // Linear in r and z, and between the nodes of phi.
  const auto in_space = [&](const std::function<Point(double, double, double)>& own) {
    return [&r, own](const Point& p) {
      const double radius = std::hypot(p[0], p[1]), phi = std::atan2(p[1], p[0]);
      if (radius < r[0] || radius > 3 || std::abs(p[2]) > 2) return Point();
      const Point b = own(radius, phi, p[2]), outward{std::cos(phi), std::sin(phi), 0};
      return b[0] * outward + b[1] * cross({0, 0, 1}, outward) + Point{0, 0, b[2]};
    };
  };
  const std::vector<Point> points = random_points(random, 3);

  SECTION("in r and z") {
    const Index components = GENERATE(2, 3);
    const auto own = [=](double radius, double, double height) {
      return Point{radius * height, components == 3 ? radius : 0, 2 - radius};
    };
    const HostArray b = tabulate({5, 3, components}, [&](Index i) {
      const Index node = i / components, c = i % components;
      return own(r[node / 3], 0, z[node % 3])[c == components - 1 ? 2 : c];
    });
    check_field(Field(FieldMap{.r = r.values(), .z = z.values(), .b = b}), points, in_space(own));
  }
  SECTION("in a sector, with or without its last face") {
    const double period = GENERATE(2 * pi, pi / 2);
    const Index nodes = GENERATE(4, 5);
    const HostArray phi = tabulate({nodes}, [&](Index j) { return period * j / 4; });
    const auto own = [=](double radius, double angle, double height) {
      return Point{radius, height, std::abs(std::remainder(angle, period))};
    };
    const HostArray b = tabulate({5, nodes, 3, 3}, [&](Index i) {
      return own(r[i / 9 / nodes], phi[i / 9 % nodes], z[i / 3 % 3])[i % 3];
    });
    check_field(Field(FieldMap{.r = r.values(), .phi = phi.values(), .z = z.values(), .b = b}),
                points, in_space(own), 2 * single);
  }
}

TEST_CASE("the example dipole has PANDA's grid", "[tracking]") {
  const FieldMap map = example_dipole();
  CHECK(map.b.shape() == Shape{80, 52, 131, 3});
  check_close(look_up(Field(map), {{0, 0, 472}, {0, 0, 341}}), rows({{0, 1, 0}, {}}), single);
  Random random(1);
  std::vector<Point> points = random_points(random, 140);
  for (Point& point : points) point = {point[0], point[1] / 2.5, point[2] + 472};
  check_field(Field(map), points, trilinear(map));
}

TEST_CASE("a map that does not fit together is refused", "[tracking]") {
  const auto check = [](const std::function<void(FieldMap&)>& spoil, const std::string& message) {
    const HostArray axis = linspace(0, 2, 3);
    FieldMap map = tabulate_map(axis, axis, axis, [](const Point& p) { return p; });
    spoil(map);
    CHECK_THROWS_WITH(Field(map), ContainsSubstring(message));
  };
  check([](FieldMap& m) { m.y = {0, 1.5, 2}; }, "'y' is not evenly spaced: its node 1");
  check([](FieldMap& m) { m.z = {0}; }, "'z' needs at least 2 nodes");
  check([](FieldMap& m) { m.x = {1, 1, 1}; }, "'x' cannot run from 1 to 1");
  check([](FieldMap& m) { m.x.push_back(3); }, "'b' has the shape [3, 3, 3, 3]");
  check([](FieldMap& m) { m.b[7] = not_a_number; }, "element 7 of 'b'");
  check([](FieldMap& m) { m.r = m.x; }, "but not both");
  check(
      [](FieldMap& m) {
        std::swap(m.r, m.x);
        std::swap(m.phi, m.y);
        m.phi = {0, 0.9, 1.8};
      },
      "no whole fraction of a turn");
  CHECK_THROWS_WITH(Field(Point{0, infinity, 0}), ContainsSubstring("must be finite"));
}

}  // namespace knode::test
