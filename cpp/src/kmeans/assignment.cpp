#include "kmeans/assignment.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kmeans/groups.hpp"

namespace covey {
namespace {

NearestCenters grouped_search(const Matrix<double>& centers, bool float32_rows, std::size_t most_groups,
                              Team& team) {
  const std::size_t group_size = choose_group_size(centers.rows, centers.cols, most_groups);
  return {centers, float32_rows, group_size, group_centers(centers, group_size, team)};
}

// Large blocks fill the tiles when few rows are in doubt; a small job is still shared if it is worth a
// thread.
Blocks choose_blocks(std::size_t rows, std::size_t centers, std::size_t cols) {
  const std::size_t worth_a_task =
      std::max<std::size_t>(64, (std::size_t{1} << 20) / (centers * (cols + 4) + 400));
  const std::size_t size = std::min({std::max(rows / 16, worth_a_task), rows, std::size_t{4096}});
  // An odd number of cache lines keeps the groups' bounds out of each other's cache sets.
  return {rows, (ceil_div(size, simd::kMaxLanes) | 1) * simd::kMaxLanes};
}

}  // namespace

template <class T>
Assignment<T>::Assignment(const MatrixView<T>& points, const Weights& weights, const Matrix<double>& centers,
                          std::size_t most_groups, Team& team)
    : points_(points),
      weights_(weights),
      team_(team),
      search_(grouped_search(centers, std::is_same_v<T, float>, most_groups, team)),
      blocks_(choose_blocks(points.rows, centers.rows, centers.cols)),
      labels_(result_vector<std::int32_t>(blocks_.number() * blocks_.size)),
      bounds_(labels_.size() * (1 + search_.groups())),
      center_drifts_(centers.rows),
      group_drifts_(search_.groups()),
      scratches_(team.size()) {
  search_.refresh(team);
}

template <class T>
std::vector<std::int32_t> Assignment<T>::take_labels() {
  labels_.resize(points_.rows);
  return std::move(labels_);
}

template <class T>
void Assignment<T>::centers_moved(const std::vector<double>& squared_moves) {
  std::fill(group_drifts_.begin(), group_drifts_.end(), simd::GroupDrift{0, 0, -1});
  for (std::size_t center = 0; center < squared_moves.size(); ++center) {
    const float drift = center_drifts_[center] = search_.frame().upper_bound(squared_moves[center]);
    simd::GroupDrift& group = group_drifts_[search_.group_of(center)];
    if (drift > group.largest) {
      group = {drift, group.largest, static_cast<std::int32_t>(center)};
    } else {
      group.second = std::max(group.second, drift);
    }
  }
  search_.refresh(team_);
  has_bounds_ = true;
}

template <class T>
void Assignment<T>::summarise(std::size_t block, ClusterTotals* changes, std::size_t worker) {
  Scratch& scratch = scratch_for(worker);
  const MatrixView<T> rows = points_.slice(blocks_.begin(block), blocks_.end(block));
  const double* weights = weights_.from(blocks_.begin(block));
  std::int32_t* labels = labels_.data() + blocks_.begin(block);
  float* upper = bounds_.data() + blocks_.begin(block) * (1 + search_.groups());
  const RowBounds bounds{upper, upper + blocks_.size, blocks_.size};

  std::size_t doubtful = rows.rows;
  if (has_bounds_) {
    doubtful = simd::kernels<simd::KMeansKernels>().widen_bounds(
        rows.rows, labels, center_drifts_.data(), group_drifts_.data(), search_.groups(), bounds.upper,
        bounds.lower, bounds.lower_stride, scratch.doubtful.data());
  } else {
    std::iota(scratch.doubtful.data(), scratch.doubtful.data() + doubtful, 0);
    std::fill_n(labels, rows.rows, -1);
    for (std::size_t array = 1; array <= 1 + search_.groups(); ++array) {  // Vectors read the padding.
      std::fill(upper + (array - 1) * blocks_.size + rows.rows, upper + array * blocks_.size, 0.0F);
    }
  }

  const std::size_t batch =
      round_up(ceil_div(doubtful, ceil_div(doubtful + 1, search_.batch_rows())), simd::kMaxLanes);
  for (std::size_t first = 0; first < doubtful; first += batch) {
    const std::uint32_t* picks = scratch.doubtful.data() + first;
    const std::size_t count = std::min(batch, doubtful - first);
    search_.search(simd::pick(rows, picks, count), has_bounds_ ? labels : nullptr, bounds,
                   scratch.found.data(), scratch.search, team_);
    std::size_t moved = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t row = picks[i];
      const std::int32_t to = scratch.found[i];
      const std::int32_t from = std::exchange(labels[row], to);
      scratch.movers[moved] = row;
      scratch.from[moved] = from;
      scratch.to[moved] = to;
      moved += static_cast<std::size_t>(from != to) &
               static_cast<std::size_t>(weights == nullptr || weights[row] > 0);
    }
    if (changes == nullptr) continue;
    changes->move_rows(simd::pick(rows, scratch.movers.data(), moved), scratch.from.data(), scratch.to.data(),
                       weights);
  }
}

template <class T>
void Assignment<T>::recount(std::size_t block, ClusterTotals& totals, std::size_t worker) {
  Scratch& scratch = scratch_for(worker);
  const std::size_t begin = blocks_.begin(block);
  const MatrixView<T> rows = points_.slice(begin, blocks_.end(block));
  std::size_t count = 0;
  for (std::uint32_t row = 0; row < rows.rows; ++row) {
    if (weights_[begin + row] == 0) continue;
    scratch.movers[count] = row;
    scratch.from[count] = -1;
    scratch.to[count++] = labels_[begin + row];
  }
  totals.move_rows(simd::pick(rows, scratch.movers.data(), count), scratch.from.data(), scratch.to.data(),
                   weights_.from(begin));
}

template <class T>
typename Assignment<T>::Scratch& Assignment<T>::scratch_for(std::size_t worker) {
  Scratch& scratch = scratches_[worker];
  if (scratch.doubtful.empty()) {
    for (auto* rows : {&scratch.doubtful, &scratch.movers}) rows->resize(blocks_.size + 8);
    for (auto* labels : {&scratch.found, &scratch.from, &scratch.to}) labels->resize(blocks_.size);
  }
  return scratch;
}

template class Assignment<float>;
template class Assignment<double>;

}  // namespace covey
