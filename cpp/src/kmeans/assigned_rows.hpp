// What Lloyd's rounds ask of the rows, whether those are in this process or spread over machines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "kmeans/assigner.hpp"
#include "kmeans/totals.hpp"

namespace covey {

/// A row from the head of a list, which is ordered by key and then by row.
struct ListedRow {
  double key = 0;
  std::size_t row = 0;
  std::int32_t cluster = 0;
  double weight = 0;
  Matrix<double> values;  ///< scaled and dense
};

/// Keeps the `count` least keys, of rows that are offered in rising order.
class LeastKeys {
 public:
  explicit LeastKeys(std::size_t count) : count_(count) {}

  bool admits(double key) const { return heap_.size() < count_ || key < heap_.front().first; }
  /// The key must be admitted.
  void add(double key, std::size_t row);
  /// The least comes first. `labels` may be null.
  std::vector<ListedRow> list(const Points& points, const Weights& weights, const std::int32_t* labels) &&;

 private:
  std::size_t count_;
  std::vector<std::pair<double, std::size_t>> heap_;
};

struct Relocation {
  std::size_t row;
  std::int32_t cluster;
};

class AssignedRows {
 public:
  virtual ~AssignedRows() = default;

  /// These two are as in Assigner.
  virtual void assign(ClusterTotals* totals) = 0;
  virtual void centers_moved(const std::vector<double>& squared_moves) = 0;

  /// Adds every row to the totals of its cluster, or of the one that it is relocated to.
  virtual void add_all(ClusterTotals& totals, const std::vector<Relocation>& relocations) = 0;

  /// Up to `count` weighted rows, keyed by minus the squared distance to their centre. That square must
  /// exceed the cluster's `noise`.
  virtual std::vector<ListedRow> farthest(std::size_t count, const std::vector<double>& noise) = 0;
};

/// What it is made from must outlive it.
class LocalRows final : public AssignedRows {
 public:
  LocalRows(const Points& points, const Weights& weights, const Matrix<double>& centers,
            std::unique_ptr<Assigner> assigner, Team& team)
      : points_(points), weights_(weights), centers_(centers), assigner_(std::move(assigner)), team_(team) {}

  void assign(ClusterTotals* totals) override { assigner_->assign(totals); }
  void centers_moved(const std::vector<double>& moves) override { assigner_->centers_moved(moves); }
  void add_all(ClusterTotals& totals, const std::vector<Relocation>& relocations) override;
  std::vector<ListedRow> farthest(std::size_t count, const std::vector<double>& noise) override;

  std::vector<std::int32_t>& labels() { return assigner_->labels(); }

 private:
  const Points& points_;
  const Weights& weights_;
  const Matrix<double>& centers_;
  std::unique_ptr<Assigner> assigner_;
  Team& team_;
};

}  // namespace covey
