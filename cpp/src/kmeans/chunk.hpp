// One chunk's share of a k-means fit whose rows are spread over machines.
//
// The fit sends every chunk the same request, and gets back the merged answers. An answer depends only on the
// request and the rows: what a chunk remembers between requests saves time, and may be lost at any point.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "core/weights.hpp"
#include "covey/centers.hpp"
#include "kmeans/assigned_rows.hpp"
#include "kmeans/lloyd.hpp"

namespace covey {

struct ChunkRequest {
  enum class Step {
    moments,  ///< the columns' moments about `origin`
    draw,     ///< lists rows drawn by weight, times their squared distance from `centers` if there are any
    seed_weights,  ///< the weight of the rows nearest to each of `centers`
    reassign,  ///< how totals change when the centres move from `detail`, which may be empty, to `centers`
    add_all,   ///< the totals, with the row and the cluster of each relocation in `detail`
    farthest,  ///< lists far rows, with each cluster's noise in `detail`
    score,     ///< each cluster's number of rows, and then the inertia
  };

  Step step;
  std::vector<double> origin;
  Matrix<double> centers;
  Matrix<double> detail = {};
  /// With 0, answers add up. Otherwise they are lists, and merge into their `count` first rows.
  std::size_t count = 0;
  std::uint64_t seed = 0;
};

/// A list travels as a table whose first two columns are the key and the row's number among all rows.
std::vector<ListedRow> listed_rows(const Matrix<double>& table);

/// Works on the calling thread alone, and serves one caller at a time.
class KMeansChunk {
 public:
  /// The rows are dense and checked, and have some weight. They must outlive this. `is_kept` says whether it
  /// will serve many requests, so that an index may pay.
  KMeansChunk(const DataView& rows, Span<double> weights, CenterMetric metric, std::size_t first_row,
              bool is_kept);

  Matrix<double> answer(const ChunkRequest& request);

 private:
  void meet_seeds(const Matrix<double>& seeds);
  Matrix<double> draw(const ChunkRequest& request);
  Matrix<double> seed_weights(const Matrix<double>& seeds);

  void assign(const Matrix<double>& centers, ClusterTotals* changes);
  Matrix<double> reassign(const ChunkRequest& request);
  Matrix<double> add_all(const ChunkRequest& request);
  Matrix<double> score();
  Matrix<double> table_of(const std::vector<ListedRow>& listed) const;

  Team team_{Execution{1, {}}};
  CenterMetric metric_;
  std::size_t first_row_;
  Weights weights_;
  ScaledPoints points_;

  std::vector<double> seeds_;  // those met so far, and each row's nearest
  std::vector<std::int32_t> nearest_seeds_;
  Buffer<double> seed_squares_;

  std::vector<double> origin_;
  Lloyd lloyd_;
  Matrix<double> centers_;
  std::unique_ptr<LocalRows> rows_;
};

}  // namespace covey
