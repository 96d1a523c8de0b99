#pragma once

// A block takes a few neighbouring events through their whole fit. In each round, its threads first
// propagate one track each to the vertex of that track's event. They then form teams that move the
// vertices. So the host launches one kernel, and never waits to ask whether a fit has ended.

#include <knode/tracking/detail/team.hpp>
#include <knode/tracking/detail/vertex_approach.hpp>

namespace knode::detail::tracking {

/// The part of the fit that one launch does. The tracks of large events are spread over many
/// blocks, so their rounds take several launches. All launches run the same machine code, so that
/// the way of launching changes no bit of the results.
struct VertexLaunch {
  enum class Work {
    all,
    approach,  ///< of a block's tracks
    move,      ///< of its events, once
    finish,    ///< all rounds that are left, beginning with a move
    refit      ///< of a block's tracks
  };

  Work work;
  bool is_first;  ///< whether the launch begins with the first round
  Index share;    ///< the number of events, or of tracks, for each block

  KNODE_INLINE bool is_by_tracks() const { return work == Work::approach || work == Work::refit; }
};

struct VertexKernel : VertexApproach {
  using Work = VertexLaunch::Work;
  static constexpr int warps = Block::lanes / Block::warp, shared_size = warps * VertexSums::size;

  int most_rounds;
  InputRows beam_spread, beam_covariance;
  ResultRows position, covariance, chi2, ndf, status, second_position, second_chi2;
  ResultRows momentum, momentum_covariance, weights;
  VertexLaunch launch{};

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    double* partial = nullptr;
#ifdef KNODE_BACKEND_CUDA
    partial = block.shared(shared_size);
#endif
    const Index first = block.rank() * launch.share, end = first + launch.share;
    Span events{0, data.all_events}, tracks{first, Kokkos::min(end, data.all_tracks)};
    if (!launch.is_by_tracks()) {
      events = {first, Kokkos::min(end, data.all_events)};
      tracks = {first == 0 ? 0 : data.tracks_of(first).first,
                end >= data.all_events ? data.all_tracks : data.tracks_of(end).first};
    }
    const Work work = launch.work;
    KNODE_NO_UNROLL
    for (int round = 0; work != Work::refit; ++round) {
      const bool is_first = launch.is_first && round == 0;
      if (round > 0 || work == Work::all || work == Work::approach) {
        KNODE_NO_UNROLL
        for (Index i = tracks.first + block.lane() * lanes_of<Pack>; i < tracks.end;
             i += Block::lanes * lanes_of<Pack>) {
          approach({i, tracks.end, data.n}, events, is_first);
        }
        if (work == Work::approach) return;
        block.barrier();
      }
      if (!any_in_block(move(block, events, is_first, partial)) || work == Work::move) break;
    }
    if (work != Work::all && work != Work::refit) return;
    KNODE_NO_UNROLL
    for (Index i = tracks.first + block.lane(); i < tracks.end; i += Block::lanes) refit(i);
  }

 private:
  static constexpr Index most_for_a_start = 256;

  KNODE_INLINE Vector field_at(const Vector& point) const {
    return stepping.field.sample<false, float>(point).b;
  }

  // Only a few tracks are ever all parallel. One thread fits their vertex, and allows for a
  // FlatDirection.
  KNODE_INLINE static bool is_small(const Span& tracks) { return tracks.end - tracks.first <= 3; }

  // Returns 0, 1, 2 or 3 if a vertex's tracks are summed by one thread, eight threads, a warp or
  // the block. The choice depends only on the number of tracks, and so does the rounding of the
  // sum.
  KNODE_INLINE int tier_of(const Span& tracks) const {
    if (!on_gpu || is_small(tracks)) return 0;
    const Index count = tracks.end - tracks.first;
    return count <= 16 ? 1 : count <= 128 ? 2 : 3;
  }

  // Moves the vertices of the events. Returns whether one of the thread's events needs another
  // round.
  KNODE_INLINE bool move(const Block& block, const Span& events, bool is_first,
                         double* partial) const {
    bool open = false, has_large = false;
    KNODE_NO_UNROLL
    for (int tier = 0; tier < (on_gpu ? 4 : 1); ++tier) {
      const bool together = tier == 3;
      if (together && !any_in_block(has_large)) break;
      const Team team(block.lane(), tier == 0 ? 0 : tier == 1 ? 3 : 5);
      const int threads = together ? Block::lanes : team.size(),
                member = block.lane() & (threads - 1);
      KNODE_NO_UNROLL
      for (Index event = events.first + block.lane() / threads; event < events.end;
           event += Block::lanes / threads) {
        Span tracks = data.tracks_of(event);
        has_large |= tier_of(tracks) == 3;
        if (tier_of(tracks) != tier || !is_open(event, is_first)) continue;
        if (is_rough(is_first))
          tracks.end = Kokkos::min(tracks.first + most_for_a_start, tracks.end);
        const Row row = Row::of(event, data.events);
        BeamSpot beam;
        const bool valid_beam = read_beam_spot(row, beam), valid = data.has_valid_offsets(row);
        const auto add_up = [&](const Vector& point, bool refits, const Weights& counts) {
          VertexSums sums = own_sums(tracks, member, threads, point, refits, counts);
          team.add_up(sums);
          if (together) combine(block, partial, sums);
          if (beam_spot) sums.add(beam, point);
          return sums;
        };
        const int rounds = is_first ? 0 : data.searches[event].rounds();
        const VertexProblem problem{
            trial(event, is_first), tracks.end - tracks.first, is_rough(is_first),    data.cut,
            beam.constraints(),     flat_direction_of(tracks), chi2_tolerance(rounds)};
        const VertexEstimate found = fit_vertex(problem, add_up);
        if (member > 0) continue;
        if (!valid || !valid_beam)
          record(data.faults, row.entry, row.index,
                 valid ? VertexData::bad_beam_spot : VertexData::bad_offsets);
        open |=
            advance(event, valid && valid_beam ? found : VertexEstimate{code(TrackStatus::invalid)},
                    is_first);
      }
    }
    return open;
  }

  // A layer's material makes the chi-square jump, so a vertex within a layer may oscillate. Later
  // rounds therefore have a wider tolerance.
  KNODE_INLINE double chi2_tolerance(int rounds) const {
    return detector.has_layers() && rounds >= 4 ? 4 : 1e-2;
  }

  KNODE_INLINE bool read_beam_spot(const Row& row, BeamSpot& beam) const {
    if (!beam_spot) return true;
    beam.position = load3(beam_spot[row]);
    bool valid = size(beam.position) < infinity;
    if (beam_covariance) {
      beam.information = load_symmetric<3>(beam_covariance[row]);
      return invert(beam.information) == 3 && valid;
    }
    each<3>([&](int a) {
      const double sigma = beam_spread[row][a];
      valid &= sigma > 1e-12;
      beam.information(a, a) = 1 / (sigma * sigma);
    });
    return valid;
  }

  KNODE_INLINE VertexSums own_sums(const Span& tracks, int member, int threads, const Vector& point,
                                   bool refits, const Weights& counts) const {
    VertexSums sums;
    KNODE_NO_UNROLL
    for (Index i = tracks.first + member; i < tracks.end; i += threads) {
      const TrackUse use = data.uses[i];
      const LocalTrack track = data.load(i);
      if (use == TrackUse::invalid) sums.chi2 = not_a_number;
      if (use == TrackUse::taken && counts.takes(i - tracks.first))
        sums.add(track, point, refits, refits && is_small(tracks), counts);
    }
    return sums;
  }

  KNODE_INLINE static void combine(const Block& block, double* partial, VertexSums& sums) {
    if (block.lane() % Block::warp == 0)
      sums.visit([&](int k, double sum) { partial[k * warps + block.lane() / Block::warp] = sum; });
    block.barrier();
    sums.visit([&](int k, double& sum) {
      sum = sum_of<warps>([&](int w) { return partial[k * warps + w]; });
    });
    block.barrier();
  }

  KNODE_INLINE FlatDirection flat_direction_of(const Span& tracks) const {
    if (!is_small(tracks)) return {};
    const Index first = next_taken(tracks.first, tracks.end),
                second = next_taken(first + 1, tracks.end);
    if (second >= tracks.end || next_taken(second + 1, tracks.end) < tracks.end) return {};
    return FlatDirection::of(data.load(first), data.load(second));
  }

  KNODE_INLINE MinimumReview review(const VertexEstimate& vertex, const Span& tracks) const {
    // More than two tracks have a second minimum only by chance, and the wrong minimum then has a
    // large chi-square.
    const bool may_have_another = vertex.tracks == 2 || vertex.chi2 > 25 + 3 * vertex.ndf;
    if (beam_spot || !may_have_another) return {};
    const Index first = next_taken(tracks.first, tracks.end),
                second = next_taken(first + 1, tracks.end);
    if (second >= tracks.end) return {};
    const LocalTrack one = data.load(first), two = data.load(second);
    const Vector way = to_second_crossing(one, two, field_at(vertex.position)),
                 direction = one.axes.normal();
    const double error = root(dot(direction, vertex.covariance * direction));
    constexpr double farthest = 1e4;
    return {size(way) < farthest && size(way) > 0.1 * error, vertex.position + way,
            least(one.path, two.path) > 5 * error};
  }

  // Passes a round's result to the event's search, and stores the vertex if the search has ended.
  // Returns whether the event needs another round.
  KNODE_INLINE bool advance(Index event, const VertexEstimate& found, bool is_first) const {
    VertexSearch& search = data.searches[event];
    if (is_first) search = {};
    search.advance(found, most_rounds, static_cast<bool>(start),
                   [&] { return review(found, data.tracks_of(event)); });
    if (search.is_open()) return true;
    const Row row = Row::of(event, data.events);
    const auto unless_failed = [](const VertexEstimate& vertex) {
      return vertex.status == code(TrackStatus::ok) ? 1 : not_a_number;
    };
    const double factor = unless_failed(found), other = factor * unless_failed(search.other());
    *status[row] = found.status;
    if (position) store3(position[row], found.position * factor);
    if (covariance)
      each<3, 3>(
          [&](int i, int j) { covariance[row][3 * i + j] = found.covariance(i, j) * factor; });
    if (chi2) *chi2[row] = found.chi2 * factor;
    if (ndf) *ndf[row] = found.ndf * factor;
    if (second_position) store3(second_position[row], search.other().position * other);
    if (second_chi2) *second_chi2[row] = search.other().chi2 * other;
    return false;
  }

  KNODE_INLINE void refit(Index i) const {
    const Row row = Row::of(i, data.n);
    if (!data.is_fitted(i)) {
      fill_row(momentum, row, 3, not_a_number);
      fill_row(momentum_covariance, row, 9, not_a_number);
      fill_row(weights, row, 1, 0);
      return;
    }
    double weight = 0;
    const RefittedMomentum result = data.refit(i, weight);
    if (momentum) store3(momentum[row], result.momentum);
    if (weights) *weights[row] = weight;
    if (!momentum_covariance) return;
    Symmetric<3> errors =
        result.momentum_covariance(data.searches[data.event_of[i]].estimate().covariance);
    if (data.tracks.lacks_momentum(row)) each<3>([&](int k) { errors(k, k) = infinity; });
    store_symmetric(momentum_covariance[row], errors);
  }
};

}  // namespace knode::detail::tracking
