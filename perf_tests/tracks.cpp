// Tracks in the example dipole, through the kernels. A size counts tracks.

#include "plain_tracker.hpp"
#include "workload.hpp"

#include <knode/core/pinned_array.hpp>
#include <knode/core/runtime.hpp>
#include <knode/tracking/fit_tracks.hpp>
#include <knode/tracking/fit_vertices.hpp>
#include <knode/tracking/propagate.hpp>
#include <knode/tracking/simulate.hpp>

#include <algorithm>
#include <memory>

namespace knode::perf {
namespace {

using detail::AnnouncedCopy;
using detail::Buffer;

constexpr double path = 150;

// Owns a workload's arrays.
class Memory {
 public:
  ArrayRef on_device(const Shape& shape) {
    return {buffers_.emplace_back("benchmark", shape.size()).data(), shape};
  }

  ArrayRef on_device(const HostArray& array) {
    buffers_.push_back(detail::uploaded("benchmark", default_space(), array.values()));
    return {buffers_.back().data(), array.shape()};
  }

  ArrayRef pinned(const Shape& shape) { return pinned_.emplace_back(shape).ref(); }
  Context context() { return {default_space(), pool_}; }

 private:
  std::vector<Buffer> buffers_;
  std::vector<PinnedArray> pinned_;
  ScratchPool pool_;
};

HostArray download(const ArrayRef& array) {
  HostArray result = HostArray::zeros(array.shape);
  detail::copy_to_host(default_space(), result.data(), array.data, sizeof(double) * array.size());
  return result;
}

// From the origin, as they come to the magnet.
Particles beam(Index n) {
  Particles tracks{HostArray::zeros({n, 3}), HostArray::zeros({n, 3}), uniform({n}, -1, 1)};
  const HostArray tx = uniform({n}, -0.15, 0.15), ty = uniform({n}, -0.08, 0.08);
  const HostArray momentum = uniform({n}, 1, 15);
  for (Index i = 0; i < n; ++i) {
    const Point slopes{tx[i], ty[i], 1};
    for (int a = 0; a < 3; ++a) {
      tracks.position[3 * i + a] = 342 * slopes[a];
      tracks.momentum[3 * i + a] = momentum[i] * slopes[a] / std::hypot(tx[i], ty[i], 1);
    }
    tracks.charge[i] = tracks.charge[i] < 0 ? -1 : 1;
  }
  return tracks;
}

// Of the first tracks, against steps of 0.1 cm. It must be within the limit, in um.
void check_99th_percentile(const Particles& tracks, const HostArray& ends, double limit) {
  const PlainTracker plain(example_dipole());
  std::vector<double> errors(std::min<Index>(tracks.charge.size(), 5000));
  for (Index i = 0; i < std::ssize(errors); ++i) {
    const Point exact = plain.end_of(tracks, i, path, 1500);
    const double* end = ends.data() + 3 * i;
    errors[i] = 1e4 * std::hypot(end[0] - exact[0], end[1] - exact[1], end[2] - exact[2]);
    detail::require(std::isfinite(errors[i]), "track ", i, " has no end");
  }
  std::ranges::sort(errors);
  const double error = errors[errors.size() * 99 / 100];
  counters["error_um"] = error;
  detail::require(error <= limit, "1% of the tracks are off by ", error, " um or more");
}

Call propagation(Index n, Lookup lookup) {
  const auto memory = std::make_shared<Memory>();
  const Field field(example_dipole(), {.lookup = lookup});
  const Particles start = beam(n);
  const Tracks<ConstArrayRef> tracks{memory->on_device(start.position),
                                     memory->on_device(start.momentum),
                                     memory->on_device(start.charge)};
  const Propagated<ArrayRef> ends{.position = memory->on_device(Shape{n, 3}),
                                  .momentum = memory->on_device(Shape{n, 3}),
                                  .status = memory->on_device(Shape{n})};
  Call call = [=] {
    propagate(memory->context(), field, tracks, {.length = path}, ends);
    fence(default_space());
  };
  call();
  check_99th_percentile(start, download(ends.position), lookup == Lookup::texture ? 100 : 1);
  return call;
}

Call plain_propagation(Index n) {
  const auto ends = std::make_shared<HostArray>(HostArray::zeros({n, 3}));
  const Particles start = beam(n);
  Call call = [=, plain = PlainTracker(example_dipole())] {
    for (Index i = 0; i < n; ++i)
      std::ranges::copy(plain.end_of(start, i, path, 30), ends->data() + 3 * i);
  };
  call();
  check_99th_percentile(start, *ends, 1);
  return call;
}

enum class Source { device, copied, pinned };

// The spectrometer of inputs/tracking.yaml, with a hit in every layer.
class Reconstruction {
 public:
  Reconstruction(Index events, Index tracks_in_each, Source source)
      : source_(source),
        truth_(particle_gun({.events = events,
                             .tracks = {tracks_in_each, tracks_in_each},
                             .vertex = {0, 0, 350},
                             .spread = {0.1, 0.1, 1},
                             .momentum = {1, 15},
                             .theta = {0, 0.2},
                             .seed = 1})) {
    std::vector<Layer> layers;
    for (const double z : {360, 370, 385, 405, 430, 460, 490, 520, 550, 580})
      layers.push_back({Plane::at_z(z), {0.002, 0.002}, 0.03});
    detector_ = memory_.on_device(detector_table(layers));
    offsets_ = memory_.on_device(truth_.offsets);

    const Index n = events * tracks_in_each;
    hits_ = memory_.on_device(Shape{n, std::ssize(layers), 2});
    simulate_hits(default_space(), field_, detector_,
                  {memory_.on_device(truth_.position), memory_.on_device(truth_.momentum),
                   memory_.on_device(truth_.charge)},
                  {.seed = 2}, {hits_});
    if (source != Source::device) {
      host_hits_ = memory_.pinned(hits_.shape);
      std::ranges::copy(download(hits_).values(), host_hits_.data);
    }

    const auto inner = [&](const Shape& shape) { return memory_.on_device(shape); };
    const auto result = [&](const Shape& shape) {
      return source == Source::device ? inner(shape) : memory_.pinned(shape);
    };
    tracks_ = {.tracks = {inner({n, 3}), inner({n, 3}), inner({n}), inner({n, 5, 5})},
               .chi2 = result({n}),
               .status = result({n})};
    vertices_ = {.position = result({events, 3}),
                 .covariance = result({events, 3, 3}),
                 .chi2 = result({events}),
                 .status = result({events}),
                 .momentum = result({n, 3})};
    (*this)();
    check();
  }

  void operator()() {
    if (source_ == Source::copied) {
      detail::start_copy(default_space(), AnnouncedCopy::Direction::up, hits_.data, host_hits_.data,
                         sizeof(double) * hits_.size());
    }
    fit_tracks(memory_.context(), field_, detector_,
               {source_ == Source::pinned ? host_hits_ : hits_}, {}, tracks_);
    fit_vertices(memory_.context(), field_, tracks_.tracks, {offsets_}, {}, vertices_);
    fence(default_space());
  }

 private:
  void check() const {
    const HostArray position = download(vertices_.position);
    const HostArray covariance = download(vertices_.covariance);
    for (Index i = 0; i < position.size(); ++i) {
      const double sigma = std::sqrt(covariance[3 * i + i % 3]);
      detail::require(std::abs(position[i] - truth_.vertex[i]) < 7 * sigma, "vertex ", i / 3,
                      " is at ", position[i], " +- ", sigma, ", not at ", truth_.vertex[i]);
    }
    const HostArray status = download(tracks_.status);
    verify(static_cast<double>(std::ranges::count(status.values(), 0)),
           static_cast<double>(status.size()), 0);
  }

  Source source_;
  Particles truth_;
  Field field_{example_dipole()};
  Memory memory_;
  ArrayRef detector_, offsets_, hits_, host_hits_;
  FittedTracks<ArrayRef> tracks_;
  FittedVertices<ArrayRef> vertices_;
};

Call reconstruction(Index events, Index tracks_in_each, Source source) {
  return [work = std::make_shared<Reconstruction>(events, tracks_in_each, source)] { (*work)(); };
}

}  // namespace

Workloads tracks() {
  return {
      {"propagate", [](Index n) { return propagation(n, Lookup::linear); }},
      {"propagate_texture", [](Index n) { return propagation(n, Lookup::texture); }},
      {"propagate_plain", plain_propagation},
      {"reconstruct",
       [](Index n) { return reconstruction(detail::ceil_div(n, 10), 10, Source::device); }},
      {"event", [](Index n) { return reconstruction(1, n, Source::copied); }},
      {"event_zero_copy", [](Index n) { return reconstruction(1, n, Source::pinned); }},
  };
}

}  // namespace knode::perf
