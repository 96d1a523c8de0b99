#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/storage.hpp>

#include <map>

namespace knode::detail::graph {

Storage::Storage(const Graph& graph, const std::vector<Value>& varying, bool gradient,
                 Index capacity)
    : graph_(graph),
      layout_(graph, varying, gradient, capacity),
      capacity_(capacity),
      entries_(capacity) {
  const double needed = static_cast<double>(layout_.size()) * sizeof(double);
  if (const double available = device_memory_bytes(); needed > available) {
    throw InputError(text("the graph needs ", format_bytes(needed), " for a batch of ", capacity,
                          ", but the device has ", format_bytes(available)));
  }
  device_ = Buffer("knode::graph::arrays", layout_.size());
  parameters_ = Buffer("knode::graph::parameters", layout_.region(Layout::shared_values).start,
                       Buffer::Place::pinned);
  std::fill_n(parameters_.data(), parameters_.size(), 0.0);
  const Index per_entry =
      1 + std::ssize(graph.terms()) + layout_.region(Layout::parameter_adjoints).size;
  results_ = Buffer("knode::graph::results", 1 + per_entry * capacity, Buffer::Place::pinned);
}

ArrayRef Storage::at(const std::optional<Layout::Place>& place, const Shape& shape) const {
  if (!place) return {nullptr, shape};
  return {device_.data() + layout_.position(*place, entries_), shape,
          layout_.region(place->region).batched ? entries_ : 1};
}

double* Storage::region_data(Layout::RegionName name) const {
  return device_.data() + layout_.region(name).start;
}

ArrayRef Storage::value(int node, int port) const {
  const Vertex& vertex = graph_.vertex(node);
  ArrayRef array = at(layout_.value(node, port), vertex.node.outputs[port]);
  // An external input is only ever read.
  if (!array) array.data = const_cast<double*>(vertex.external);
  return array;
}

ArrayRef Storage::adjoint(const Value& value) const {
  return at(layout_.adjoint(value.node(), value.port()), value.shape());
}

Spot Storage::spot(const Layout::Place& place, Index size, Index element) const {
  const Index start = layout_.position(place, 0);
  return {device_.data() + start + element, layout_.position(place, 1) - start,
          layout_.region(place.region).batched ? size : 0};
}

Spot Storage::value_spot(const Value& source, Index element) const {
  const auto place = layout_.value(source.node(), source.port());
  if (!place) return {value(source.node(), source.port()).data + element};
  return spot(*place, source.shape().size(), element);
}

Spot Storage::adjoint_spot(const Value& source, Index element) const {
  const auto place = layout_.adjoint(source.node(), source.port());
  return place ? spot(*place, source.shape().size(), element) : Spot();
}

void Storage::bind(int n, Frame& frame) const {
  const Node& node = graph_.vertex(n).node;
  frame.in.resize(node.inputs.size());
  frame.in_adjoint.resize(node.inputs.size());
  for (int k = 0; k < std::ssize(node.inputs); ++k) {
    frame.in[k] = value(node.inputs[k].node(), node.inputs[k].port());
    if (!layout_.adjoint(n, 0)) continue;
    const auto spare = layout_.spare_adjoint(n, k);
    frame.in_adjoint[k] = spare ? at(spare, frame.in[k].shape) : adjoint(node.inputs[k]);
  }
  frame.out.resize(node.outputs.size());
  frame.out_adjoint.resize(node.outputs.size());
  for (int port = 0; port < std::ssize(node.outputs); ++port) {
    frame.out[port] = value(n, port);
    frame.out_adjoint[port] = at(layout_.adjoint(n, port), node.outputs[port]);
  }
}

Index Storage::parameter_position(Index parameter, Index entry) const {
  const int node = graph_.parameters()[parameter].node;
  const Vertex& vertex = graph_.vertex(node);
  const Layout::Place place = *layout_.value(node, 0);
  return layout_.position(place, entries_) - layout_.region(place.region).start +
         entry * vertex.node.outputs[0].size() + parameter - vertex.first_parameter;
}

void Storage::stage(std::span<const double> rows) {
  const Index count = graph_.parameters().size();
  double* varying = parameters_.data() + layout_.region(Layout::varying_parameters).start;
  for (Index p = 0; p < count; ++p) {
    const int node = graph_.parameters()[p].node;
    if (!layout_.varies(node)) {
      parameters_.data()[parameter_position(p, 0)] = rows[p];
      continue;
    }
    double* first = varying + parameter_position(p, 0);
    const Index stride = graph_.vertex(node).node.outputs[0].size();
    for (Index entry = 0; entry < entries_; ++entry)
      first[entry * stride] = rows[entry * count + p];
  }
}

std::vector<Piece> Storage::uploads(bool parameters, bool adjoints) const {
  std::vector<Piece> pieces;
  if (parameters) {
    const Region& varying = layout_.region(Layout::varying_parameters);
    pieces.push_back({Piece::Kind::copy, device_.data(), parameters_.data(),
                      varying.start + varying.used(entries_)});
  }
  if (!adjoints) return pieces;

  // A term's adjoint starts at its weight, and every other at 0.
  std::map<double*, double> seeds;
  for (const Term& term : graph_.terms()) {
    if (const ArrayRef seed = adjoint(term.value)) seeds[seed.data] += term.weight;
  }
  for (const auto name : {Layout::parameter_adjoints, Layout::value_adjoints}) {
    double* next = region_data(name);
    double* end = next + layout_.region(name).used(entries_);
    for (auto seed = seeds.lower_bound(next); seed != seeds.end() && seed->first < end; ++seed) {
      pieces.push_back({Piece::Kind::fill, next, nullptr, seed->first - next});
      pieces.push_back({Piece::Kind::fill, seed->first, nullptr, entries_, seed->second});
      next = seed->first + entries_;
    }
    pieces.push_back({Piece::Kind::fill, next, nullptr, end - next});
  }
  return pieces;
}

std::vector<Piece> Storage::downloads(std::uint64_t* status, bool terms, bool gradient) const {
  std::vector<Piece> pieces{{Piece::Kind::drain, results_.data(), status, entries_ + 1}};
  for (Index t = 0; terms && t < std::ssize(graph_.terms()); ++t) {
    const Value& source = graph_.terms()[t].value;
    const ArrayRef term = value(source.node(), source.port());
    pieces.push_back({Piece::Kind::copy, term_results(t), term.data, term.batch});
  }
  if (gradient) {
    pieces.push_back({Piece::Kind::copy, gradient_results(),
                      region_data(Layout::parameter_adjoints),
                      layout_.region(Layout::parameter_adjoints).used(entries_)});
  }
  return pieces;
}

double Storage::term(Index term, Index entry) const {
  return term_results(term)[layout_.varies(graph_.terms()[term].value.node()) ? entry : 0];
}

double Storage::derivative(Index parameter, Index entry) const {
  return gradient_results()[parameter_position(parameter, entry)];
}

}  // namespace knode::detail::graph
