#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/search.hpp>
#include <knode/inference/minimizer.hpp>

#include <functional>

namespace knode {
namespace {

using namespace detail;
using namespace detail::inference;

template <class Predicate>
std::vector<Search*> select(std::vector<Search>& searches, Predicate predicate) {
  std::vector<Search*> selected;
  for (Search& search : searches) {
    if (std::invoke(predicate, search)) selected.push_back(&search);
  }
  return selected;
}

void measure(Objective& objective, const std::vector<Search*>& searches, Differences differences) {
  std::vector<CurvatureRequest> requests;
  requests.reserve(searches.size());
  for (Search* search : searches) requests.push_back(search->request());
  measure_curvature(objective, requests, differences);
}

void descend(Objective& objective, std::vector<Search>& searches) {
  for (auto active = select(searches, &Search::searching); !active.empty();
       active = select(searches, &Search::searching)) {
    Probe probe;
    for (const Search* search : active) probe.add(search->id(), search->trial());
    probe.run(objective);
    for (Index row = 0; row < std::ssize(active); ++row) active[row]->advance(probe[row]);
  }
}

}  // namespace

std::vector<Minimum> minimize(Objective& objective, const std::vector<Problem>& problems,
                              const MinimizerOptions& options) {
  Probe starts;
  std::vector<Box> boxes;
  for (const Problem& problem : problems) {
    require(!problem.start.empty() && problem.start.size() == problems[0].start.size(),
            "minimize: the problems must have the same number of variables, at least one");
    boxes.push_back(checked_box(problem, options));
    starts.add(problem.id, problem.start);
  }
  starts.run(objective);
  std::vector<Search> searches;
  searches.reserve(problems.size());
  for (Index p = 0; p < std::ssize(problems); ++p) {
    searches.emplace_back(problems[p], starts[p], std::move(boxes[p]), options);
  }

  std::vector<Search*> open = select(searches, &Search::needs_seed);
  measure(objective, open, Differences::forward);
  for (Search* search : open) search->seed();
  do {
    descend(objective, searches);
    open = select(searches, std::not_fn(&Search::finished));
    measure(objective, open, Differences::central);
    for (Search* search : open) search->judge();
  } while (!open.empty());

  std::vector<Minimum> minima;
  minima.reserve(searches.size());
  for (const Search& search : searches) minima.push_back(search.result());
  return minima;
}

}  // namespace knode
