#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/storage.hpp>
#include <knode/graph/detail/traversal.hpp>

#include <algorithm>
#include <map>

namespace knode::detail::graph {
namespace {

Buffer allocate(double size, Index batch) {
  const double needed = size * sizeof(double);
  if (const double available = device_memory_bytes(); needed > available) {
    throw InputError(text("the graph needs ", format_bytes(needed), " for a batch of ", batch,
                          ", but the device has ", format_bytes(available)));
  }
  return {"knode::graph::arrays", static_cast<Index>(size)};
}

}  // namespace

Storage::Storage(Schedule& schedule, const std::vector<Value>& outputs, bool gradient,
                 Index capacity)
    : schedule_(schedule),
      graph_(schedule.graph()),
      layout_(schedule, outputs, gradient, capacity),
      capacity_(capacity),
      device_(allocate(static_cast<double>(layout_.size()), capacity)) {
  parameters_ = Buffer("knode::graph::parameters", layout_.region(Layout::shared_values).start,
                       Buffer::Place::pinned);
  std::fill_n(parameters_.data(), parameters_.size(), 0.0);
  const Index per_entry =
      1 + std::ssize(graph_.terms()) + layout_.region(Layout::parameter_adjoints).size;
  results_ = Buffer("knode::graph::results", 1 + per_entry * capacity, Buffer::Place::pinned);
  resize(capacity);
}

ArrayRef Storage::at(const std::optional<Layout::Place>& place, const Shape& shape) const {
  if (!place) return {nullptr, shape};
  return {device_.data() + layout_.position(*place, entries_), shape,
          layout_.region(place->region).batched ? entries_ : 1};
}

double* Storage::region_data(Layout::RegionName name) const {
  return device_.data() + layout_.region(name).start;
}

void Storage::extend(const std::vector<int>& steps) {
  const auto room = [&](int step, const Shape& shape) {
    return static_cast<double>(padded(std::max<Index>(shape.size(), 1))) *
           static_cast<double>(schedule_[step].varies ? entries_ : 1);
  };
  double size = 0;
  for (const int step : steps) {
    extensions_.erase(step);
    for (const Shape& shape : schedule_[step].outputs) size += room(step, shape);
  }
  const auto memory = std::make_shared<Buffer>(allocate(size, entries_));
  double* next = memory->data();
  for (const int step : steps) {
    Extension& extension = extensions_[step] = {memory, {}, entries_};
    for (const Shape& shape : schedule_[step].outputs) {
      extension.ports.push_back(next);
      next += static_cast<Index>(room(step, shape));
    }
  }
}

bool Storage::has_outgrown(int step) const {
  const auto found = extensions_.find(step);
  return found != extensions_.end() && schedule_[step].varies && found->second.entries < entries_;
}

ArrayRef Storage::value(int step, int port) const {
  const Shape& shape = schedule_[step].outputs[port];
  if (const auto place = layout_.value(step, port)) return at(place, shape);
  if (const auto found = extensions_.find(step); found != extensions_.end())
    return {found->second.ports[port], shape, schedule_[step].varies ? entries_ : 1};
  // An external input is only ever read.
  return {const_cast<double*>(graph_.vertex(schedule_[step].node).external), shape};
}

ArrayRef Storage::value(const Value& view) const {
  const Value source = storage_of(view);
  ArrayRef array = value(source.node(), source.port());
  array.shape = view.shape();
  return array;
}

ArrayRef Storage::adjoint(int step, int port) const {
  return at(layout_.adjoint(step, port), schedule_[step].outputs[port]);
}

ElementRef Storage::element_at(const Layout::Place& place, Index size, Index element) const {
  const Index start = layout_.position(place, 0);
  return {device_.data() + start + element, layout_.position(place, 1) - start,
          layout_.region(place.region).batched ? size : 0};
}

ElementRef Storage::value_element(const Value& view, Index element) const {
  const Value source = storage_of(view);
  const auto place = layout_.value(source.node(), source.port());
  if (!place) return {value(source.node(), source.port()).data + element};
  return element_at(*place, source.shape().size(), element);
}

ElementRef Storage::adjoint_element(const Value& source, Index element) const {
  const auto place = layout_.adjoint(source.node(), source.port());
  return place ? element_at(*place, source.shape().size(), element) : ElementRef();
}

void Storage::bind(int s, Frame& frame) const {
  const Step& step = schedule_[s];
  frame.in.resize(step.inputs.size());
  frame.in_adjoint.resize(step.inputs.size());
  for (int k = 0; k < std::ssize(step.inputs); ++k) {
    const Step::Input& input = step.inputs[k];
    frame.in[k] = value(input.step, input.port);
    frame.in[k].shape = input.shape;
    if (!layout_.adjoint(s, 0)) continue;
    const auto spare = layout_.spare_adjoint(s, k);
    frame.in_adjoint[k] = at(spare ? spare : layout_.adjoint(input.step, input.port), input.shape);
  }
  frame.out.resize(step.outputs.size());
  frame.out_adjoint.resize(step.outputs.size());
  for (int port = 0; port < std::ssize(step.outputs); ++port) {
    frame.out[port] = value(s, port);
    frame.out_adjoint[port] = adjoint(s, port);
  }
}

void Storage::resize(Index entries) {
  entries_ = entries;
  positions_.resize(graph_.parameters().size());
  for (Index p = 0; p < std::ssize(positions_);) {
    const int node = graph_.parameters()[p].node;
    const Layout::Place place = *layout_.value(node, 0);
    const Index start = layout_.position(place, entries) - layout_.region(place.region).start;
    const Index size = graph_.vertex(node).node.outputs[0].size();
    for (Index k = 0; k < size; ++k) positions_[p++] = {start + k, size, schedule_[node].varies};
  }
}

void Storage::stage(std::span<const double> rows) {
  const Index count = graph_.parameters().size();
  double* varying = parameters_.data() + layout_.region(Layout::varying_parameters).start;
  // A few rows at a time, so that they stay in the cache while each parameter is picked from them.
  constexpr Index together = 64;
  for (Index first = 0; first < entries_; first += together) {
    const Index end = std::min(first + together, entries_);
    for (Index p = 0; p < count; p += positions_[p].stride) {
      const Position position = positions_[p];
      if (!position.varies) {
        std::copy_n(&rows[p], position.stride, parameters_.data() + position.first);
      } else if (position.stride == 1) {
        for (Index entry = first; entry < end; ++entry)
          varying[position.first + entry] = rows[entry * count + p];
      } else {
        for (Index entry = first; entry < end; ++entry)
          std::copy_n(&rows[entry * count + p], position.stride, varying + position.of(entry));
      }
    }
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
    const Value source = storage_of(term.value);
    if (const ArrayRef seed = adjoint(source.node(), source.port()))
      seeds[seed.data] += term.weight;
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
    const ArrayRef term = value(graph_.terms()[t].value);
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
  return term_results(term)[schedule_[graph_.terms()[term].value.node()].varies ? entry : 0];
}

}  // namespace knode::detail::graph
