#include <knode/tracking/detail/invariant_mass.hpp>
#include <knode/tracking/detail/mass_warnings.hpp>
#include <knode/tracking/detail/vertex_kernel.hpp>
#include <knode/tracking/fit_vertices.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::tracking;

// Returns the numbers of tracks and of events.
template <class Array>
std::pair<Index, Index> checked(std::string_view function, const Tracks<Array>& tracks,
                                const Events<Array>& events, const VertexFitOptions& options) {
  check_options(function, options.steps);
  require(options.max_iterations >= 2 && options.max_iterations <= 100, function,
          ": max_iterations must be from 2 to 100, not ", options.max_iterations);
  check_cut(function, options.outlier_cut);
  const Index n = check_tracks(function, tracks);
  require(shape_of(tracks.covariance).has_value(), function, ": the tracks need a covariance");
  const Shape offsets = shape_of(events.offsets).value_or(Shape{2});
  require(offsets.squeezed().rank() <= 1 && offsets.size() >= 1, function,
          ": 'offsets' has the shape ", offsets, ", not [events + 1]");
  const Index count = offsets.size() - 1;
  const auto check_rows = [&](const char* name, const Array& array, const Shape& row) {
    if (const auto shape = shape_of(array); shape && shape->squeezed() != row)
      check_shape(function, name, *shape, row.batched(count));
  };
  check_rows("start", events.start, {3});
  check_rows("beam_spot", events.beam_spot, {3});
  check_rows("beam_spread", events.beam_spread, {3});
  check_rows("beam_covariance", events.beam_covariance, {3, 3});
  const auto given = [](const Array& array) { return shape_of(array).has_value() ? 1 : 0; };
  require(given(events.beam_spot) == given(events.beam_spread) + given(events.beam_covariance),
          function,
          ": a beam constraint needs 'beam_spot', and one of 'beam_spread' and 'beam_covariance'");
  if (const auto masses = shape_of(events.masses)) {
    require(masses->squeezed().rank() <= 1 && (masses->size() > 0 || n == 0), function,
            ": 'masses' has the shape ", *masses,
            ", but must be one number, one for each track, or one for each place in an event");
  }
  if (events.detector) check_detector(function, *shape_of(events.detector));
  return {n, count};
}

void launch(const Context& context, VertexKernel kernel) {
  using Work = VertexLaunch::Work;
  const Index tracks = kernel.data.all_tracks, events = kernel.data.all_events;
  // Events differ in size, so a block aims at a little less than one track for each thread.
  constexpr Index tracks_in_a_block = on_gpu ? Block::lanes * 15 / 16 : 128;
  const Index blocks_at_once = std::max(context.space().concurrency() / (on_gpu ? 2048 : 1), 1);
  const Index events_in_a_block =
      std::max<Index>(std::min({tracks_in_a_block * events / std::max<Index>(tracks, 1),
                                tracks_in_a_block, ceil_div(events, blocks_at_once)}),
                      1);
  const auto run = [&](const char* label, Work work, bool is_first) {
    kernel.launch = {work, is_first, events_in_a_block};
    const bool by_tracks = kernel.launch.is_by_tracks();
    if (by_tracks)
      kernel.launch.share = std::clamp<Index>(round_up(tracks / blocks_at_once, 32), 32, 256);
    for_each_block<1>(
        label, context,
        std::max<Index>(ceil_div(by_tracks ? tracks : events, kernel.launch.share), 1),
        500 * tracks, kernel, VertexKernel::shared_size);
  };
  const bool has_few_large_events =
      tracks > 2 * tracks_in_a_block * events && events < blocks_at_once;
  if (!has_few_large_events) return run("knode::fit_vertices", Work::all, true);
  // Few fits need more rounds than this. The last launch of a move runs all rounds that are left.
  constexpr int shared_rounds = 3;
  for (int round = 0; round < shared_rounds; ++round) {
    run("knode::fit_vertices::approach", Work::approach, round == 0);
    run("knode::fit_vertices::move", round + 1 < shared_rounds ? Work::move : Work::finish,
        round == 0);
  }
  run("knode::fit_vertices::refit", Work::refit, false);
}

}  // namespace

void fit_vertices(const Context& context, const Field& field, const Tracks<ConstArrayRef>& tracks,
                  const Events<ConstArrayRef>& events, const VertexFitOptions& options,
                  const FittedVertices<ArrayRef>& results) {
  const char* function = "knode::fit_vertices";
  const auto [n, count] = checked(function, tracks, events, options);
  const Index batch =
      check_results(function,
                    {{"status", results.status, {count}},
                     {"position", results.position, {count, 3}},
                     {"covariance", results.covariance, {count, 3, 3}},
                     {"chi2", results.chi2, {count}},
                     {"ndf", results.ndf, {count}},
                     {"momentum", results.momentum, {n, 3}},
                     {"momentum_covariance", results.momentum_covariance, {n, 3, 3}},
                     {"weights", results.weights, {n}},
                     {"second_position", results.second_position, {count, 3}},
                     {"second_chi2", results.second_chi2, {count}},
                     {"mass", results.mass, {count}},
                     {"mass_error", results.mass_error, {count}},
                     {"total_momentum", results.total_momentum, {count, 3}}},
                    {tracks.position, tracks.momentum, tracks.charge, tracks.covariance,
                     tracks.axes, events.offsets, events.start, events.beam_spot,
                     events.beam_spread, events.beam_covariance, events.masses, events.detector});
  const Index all_tracks = batch * n, all_events = batch * count;
  const Scratch numbers(context, VertexData::track_size * round_up(all_tracks, Block::warp)),
      event_of(context, all_tracks), uses(context, ceil_div(all_tracks, 2)),
      searches(context, VertexData::search_size * all_events);
  const VertexData data{n,
                        count,
                        all_tracks,
                        all_events,
                        TrackArrays(tracks),
                        events.offsets,
                        events.masses,
                        events.masses.size(),
                        options.outlier_cut.value_or(0),
                        context.faults(batch, VertexData::messages),
                        numbers.data(),
                        event_of.data<Index>(),
                        uses.data<TrackUse>(),
                        searches.data<VertexSearch>()};
  launch(context, {{{field.on_device(context.space()), options.steps},
                    data,
                    DetectorTable(events.detector),
                    {events.start, 3},
                    {events.beam_spot, 3}},
                   static_cast<int>(options.max_iterations),
                   {events.beam_spread, 3},
                   {events.beam_covariance, 9},
                   {results.position, 3},
                   {results.covariance, 9},
                   {results.chi2, 1},
                   {results.ndf, 1},
                   {results.status, 1},
                   {results.second_position, 3},
                   {results.second_chi2, 1},
                   {results.momentum, 3},
                   {results.momentum_covariance, 9},
                   {results.weights, 1}});
  if (!results.mass && !results.mass_error && !results.total_momentum) return;
  for_each_track<3>(
      "knode::fit_vertices::mass", context, all_events,
      MassKernel{data, {results.mass, 1}, {results.mass_error, 1}, {results.total_momentum, 3}});
}

FittedVertices<Value> fit_vertices(const Field& field, const Tracks<Value>& tracks,
                                   const Events<Value>& events, const VertexFitOptions& options) {
  const auto [n, count] = checked("fit_vertices", tracks, events, options);
  const SparseInputs inputs{tracks.position,        tracks.momentum,  tracks.charge,
                            tracks.covariance,      tracks.axes,      events.offsets,
                            events.start,           events.beam_spot, events.beam_spread,
                            events.beam_covariance, events.masses,    events.detector};
  const bool has_masses = static_cast<bool>(events.masses);
  const SparseOutputs outputs{Shape{count, 3},
                              Shape{count, 3, 3},
                              Shape{count},
                              Shape{count},
                              Shape{count},
                              Shape{n, 3},
                              Shape{n, 3, 3},
                              Shape{n},
                              Shape{count, 3},
                              Shape{count},
                              only_if(has_masses, {count}),
                              only_if(has_masses, {count}),
                              only_if(has_masses, {count, 3})};
  const auto gathered = [](auto port) {
    return FittedVertices<decltype(port(0))>{port(0),  port(1),  port(2), port(3), port(4),
                                             port(5),  port(6),  port(7), port(8), port(9),
                                             port(10), port(11), port(12)};
  };
  const Value first = tracks.position.graph().add(
      {.op = "fit_vertices",
       .inputs = inputs.present(),
       .outputs = outputs.present(),
       .forward = [=](const Context& context, const Frame& f) {
         const auto in = [&](int k) { return inputs.at(f, k); };
         fit_vertices(context, field, inputs.tracks(f),
                      {in(5), in(6), in(7), in(8), in(9), in(10), in(11)}, options,
                      gathered([&](int k) { return outputs.at(f, k); }));
       }});
  const auto fit = gathered([&](int k) { return outputs.at(first, k); });
  first.graph().declare_integer(fit.status);
  if (has_masses) add_mass_warnings(first, events.masses);
  return fit;
}

}  // namespace knode
