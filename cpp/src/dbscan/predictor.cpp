#include <algorithm>
#include <memory>
#include <optional>

#include "core/checks.hpp"
#include "core/polling.hpp"
#include "covey/dbscan.hpp"
#include "dbscan/calls.hpp"
#include "dbscan/strategy.hpp"
#include "dbscan/tile_reach.hpp"
#include "dbscan/tree_reach.hpp"
#include "search/row_pairs.hpp"

namespace covey {

// Labels are compared as unsigned, which puts kNoise after every cluster.
class DbscanPredictor::Index {
 public:
  Index(const DataView& cores, Span<std::int32_t> labels, double eps, const Metric& metric, Team& team)
      : geometry_(metric), eps_(eps), cols_(cores.cols()), labels_(labels.begin(), labels.end()) {
    density::check_eps(eps);
    require(std::all_of(labels.begin(), labels.end(), [](std::int32_t label) { return label >= kNoise; }),
            "A label is below -1.");
    if (metric.kind == MetricKind::precomputed) {
      cols_ = labels.size();
      return;
    }
    require(labels.size() == cores.rows(), "There are ", cores.rows(), " cores, but ", labels.size(),
            " labels.");
    if (cores.rows() == 0) return;
    cores_ = std::make_unique<const Space>(cores, metric, team);
    if (metric.between) {
      caller_.emplace(*cores_, eps, team);
      return;
    }
    tree_ = density::make_tree_reach(*cores_, eps_, {}, team);
    if (tree_) label_tree(team);
  }

  const Metric& metric() const { return geometry_.metric(); }
  bool calls_metric() const { return geometry_.kind() == MetricKind::custom && !tree_ && !metric().between; }

  std::vector<std::int32_t> predict(const DataView& points, Team& team) const {
    const Space queries(points, metric(), team);
    require(points.cols() == cols_, "X has ", points.cols(), " features, but DBSCAN is expecting ", cols_,
            " features as input.");
    std::vector<std::int32_t> labels = result_vector<std::int32_t>(points.rows(), team);
    std::fill(labels.begin(), labels.end(), kNoise);
    auto* least = reinterpret_cast<std::uint32_t*>(labels.data());
    if (queries.kind() == MetricKind::precomputed) {
      from_distances(points, least, team);
    } else if (caller_) {
      caller_->lower_to_neighbours(queries, labels_, least, team);
    } else if (tree_ && (queries.fits_a_tree() || queries.kind() == MetricKind::custom)) {
      tree_->lower_to_neighbours(queries, by_position_.data(), by_node_.data(), least, team);
    } else if (cores_) {
      from_all_pairs(queries, least, team);
    }
    return labels;
  }

 private:
  void label_tree(Team& team) {
    by_position_.resize(tree_->rows());
    const std::uint32_t* order = tree_->order();
    team.for_blocks({tree_->rows(), rows_per_task(8)}, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t i = begin; i < end; ++i) by_position_[i] = labels_[order[i]];
    });
    by_node_ = least_by_node(by_position_);
  }

  void from_distances(const DataView& distances, std::uint32_t* least, Team& team) const {
    const std::size_t cost = distances.is_sparse() ? 256 : distances.cols();
    team.for_blocks({distances.rows(), rows_per_task(cost)},
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      for (std::size_t row = begin; row < end; ++row) {
                        for_each_value(distances, row, [&](std::size_t column, double distance) {
                          if (distance <= eps_) least[row] = std::min(least[row], labels_[column]);
                        });
                      }
                    });
  }

  void from_all_pairs(const Space& queries, std::uint32_t* least, Team& team) const {
    // Sparse tiles index their second side, which for one small call had better be the queries.
    const bool is_custom = queries.kind() == MetricKind::custom;
    const density::PairFinder finder(is_custom ? queries : *cores_, is_custom ? *cores_ : queries, eps_,
                                     team);
    PerWorker<PairTiles::Scratch> scratch(team.size());
    team.for_blocks({queries.rows(), 512}, [&](std::size_t begin, std::size_t end, std::size_t worker) {
      const RowRange some{begin, end};
      const RowRange all{0, cores_->rows()};
      finder.find(is_custom ? some : all, is_custom ? all : some, scratch[worker],
                  [&](std::size_t row, std::size_t first, density::Mask mask) {
                    for_each_bit(mask, [&](std::uint32_t lane) {
                      std::uint32_t& label = least[is_custom ? row : first + lane];
                      label = std::min(label, labels_[is_custom ? first + lane : row]);
                    });
                  });
    });
  }

  Geometry geometry_;
  double eps_;
  std::size_t cols_;
  std::vector<std::uint32_t> labels_;
  std::unique_ptr<const Space> cores_;
  std::unique_ptr<density::TreeReach> tree_;
  std::optional<density::Caller> caller_;
  Buffer<std::uint32_t> by_position_;
  Buffer<std::uint32_t> by_node_;
};

DbscanPredictor::DbscanPredictor(const DataView& cores, Span<std::int32_t> labels, double eps,
                                 const Metric& metric, const Execution& execution) {
  Team team(execution_for(metric, execution));
  index_ = std::make_shared<const Index>(cores, labels, eps, metric, team);
}

bool DbscanPredictor::calls_metric() const { return index_->calls_metric(); }

std::vector<std::int32_t> DbscanPredictor::predict(const DataView& points, const Execution& execution) const {
  Team team(execution_for(index_->metric(), execution));
  return index_->predict(points, team);
}

}  // namespace covey
