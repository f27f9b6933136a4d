#include "covey/cf_tree.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "birch/feed.hpp"
#include "birch/tree.hpp"
#include "core/checks.hpp"
#include "core/lifted_weights.hpp"
#include "core/weights.hpp"

namespace covey {
namespace {

constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

void check_options(std::size_t cols, const CfTreeOptions& options) {
  require(cols > 0, "A CF-tree needs at least one column.");
  require(options.threshold > 0 && std::isfinite(options.threshold),
          "The 'threshold' parameter must be positive and finite. Got ", options.threshold, " instead.");
  require(options.branching_factor >= 2 && options.branching_factor <= (std::size_t{1} << 30),
          "The 'branching_factor' parameter must be from 2 to 2^30. Got ", options.branching_factor,
          " instead.");
}

// The threshold at which a quarter of the subclusters could join their nearest sibling.
double merging_threshold(const cf::Tree& tree, Team& team) {
  std::vector<double> radii = tree.joint_radii(team);
  if (radii.empty()) return 0;
  const auto quartile = radii.begin() + static_cast<std::ptrdiff_t>(radii.size() / 4);
  std::nth_element(radii.begin(), quartile, radii.end());
  return std::sqrt(*quartile);
}

// A tree of the same subclusters at a higher threshold. It leaves an eighth of `most` free, so that rebuilds
// cost a bounded time for each subcluster started. The least rise grows with each try, so tries are few.
cf::Tree condensed(const cf::Tree& full, std::size_t most, Team& team) {
  const simd::CfLayout& layout = full.layout();
  std::optional<cf::Tree> tree;
  for (double rise = 0.01; !tree || tree->size() > most - most / 8; rise *= 2) {
    const cf::Tree& last = tree ? *tree : full;
    const double threshold = std::max(merging_threshold(last, team), last.threshold() * (1 + rise));
    const Subclusters leaves = last.subclusters();
    tree.emplace(layout.cols, layout.fan_out, threshold, cf::fastest_search(layout.cols));
    cf::feed(cf::Features::of(leaves), layout.padded_cols,
             [&](const simd::CfRows& rows) { tree->insert(rows, kNoLimit, team); });
  }
  return std::move(*tree);
}

}  // namespace

class CfTree::Impl {
 public:
  Impl(cf::Tree grown, std::size_t limit) : tree(std::move(grown)), max_subclusters(limit) {}

  // Inserts all the features or none.
  void add(const cf::Features& features, double weight, double threshold, Team& team) {
    require(features.means.cols() == tree.layout().cols, "X has ", features.means.cols(),
            " features, but the CF-tree has ", tree.layout().cols, ".");
    require(tree.weight() + weight <= kLargestTotalWeight, "The CF-tree's weights would add up to more than ",
            kLargestTotalWeight, ": scale them down.");
    const std::size_t most = max_subclusters > 0 ? max_subclusters : kNoLimit;
    std::optional<cf::Tree> rebuilt;  // takes over from `tree`, which is kept in case of failure
    team.begin_stage("CF-tree", features.means.rows());
    tree.begin_batch();
    try {
      tree.set_threshold(threshold);
      cf::feed(features, tree.layout().padded_cols, [&](simd::CfRows rows) {
        if (rows.count == 0) team.poll();
        while (rows.count > 0) {
          cf::Tree& current = rebuilt ? *rebuilt : tree;
          const std::size_t inserted = current.insert(rows, most, team);
          if (current.size() > most) rebuilt = condensed(current, most, team);
          rows = cf::rows_from(rows, inserted);
          team.advance(inserted);
        }
      });
    } catch (...) {
      tree.undo_batch();
      throw;
    }
    if (rebuilt) tree = std::move(*rebuilt);
  }

  cf::Tree tree;
  std::size_t max_subclusters;
};

CfTree::CfTree(std::size_t cols, const CfTreeOptions& options) {
  check_options(cols, options);
  impl_ = std::make_unique<Impl>(
      cf::Tree(cols, options.branching_factor, options.threshold, cf::fastest_search(cols)),
      options.max_subclusters);
}

CfTree::CfTree(const CfTreeState& state) {
  check_options(state.means.cols, state.options);
  impl_ = std::make_unique<Impl>(cf::Tree(state, cf::fastest_search(state.means.cols)),
                                 state.options.max_subclusters);
}

CfTree::CfTree(const CfTree& other) : CfTree(other.state()) {}
CfTree::CfTree(CfTree&& other) noexcept = default;
CfTree::~CfTree() = default;

CfTree& CfTree::operator=(CfTree other) noexcept {
  impl_.swap(other.impl_);
  return *this;
}

void CfTree::insert(const DataView& points, Span<double> sample_weight, const Execution& execution) {
  Team team(execution);
  check_points(points, team);
  // A batch of zero weights is a fault only if it leaves the tree empty.
  const bool is_weightless =
      size() > 0 && points.cols() == cols() && sample_weight.size() == points.rows() &&
      std::all_of(sample_weight.begin(), sample_weight.end(), [](double weight) { return weight == 0; });
  if (is_weightless) return;
  const Weights weights(sample_weight, points.rows());
  check_total_weight_is_not_tiny(impl_->tree.weight() + weights.total());
  impl_->add({points, weights.from(0)}, weights.total(), threshold(), team);
}

void CfTree::merge(const CfTree& other, const Execution& execution) {
  Team team(execution);
  const Subclusters leaves = other.subclusters();
  impl_->add(cf::Features::of(leaves), other.impl_->tree.weight(), std::max(threshold(), other.threshold()),
             team);
}

CfTree CfTree::rebuilt(const CfTreeOptions& options, const Execution& execution) const {
  CfTree other(cols(), options);
  Team team(execution);
  other.impl_->add(cf::Features::of(subclusters()), impl_->tree.weight(), options.threshold, team);
  return other;
}

Subclusters CfTree::subclusters() const { return impl_->tree.subclusters(); }

CfTreeState CfTree::state() const {
  CfTreeState state = impl_->tree.state();
  state.options.max_subclusters = impl_->max_subclusters;
  return state;
}

std::size_t CfTree::cols() const { return impl_->tree.layout().cols; }
std::size_t CfTree::size() const { return impl_->tree.size(); }
double CfTree::threshold() const { return impl_->tree.threshold(); }

}  // namespace covey
