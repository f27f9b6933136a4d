// The distance from every row to every centre.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>

#include "core/rows.hpp"
#include "search/expanded_distances.hpp"
#include "search/query.hpp"
#include "search/sample.hpp"
#include "search/sparse_centers.hpp"

namespace covey {
namespace {

class DistanceQuery : Query {
 public:
  using Query::Query;

  template <class Out>
  void distances(Out* out) {
    if (points_.data.is_sparse()) return sparse_distances(out);
    if constexpr (std::is_same_v<Out, float>) {
      if (points_.data.is_float32() && centers_.is_float32() && dense_distances<float>(out)) return;
    }
    if (!dense_distances<double>(out)) check_values(points_.data, team_);
  }

 private:
  template <class Out>
  void take_distances(const double* squares, std::size_t count, Out* out) const {
    std::transform(squares, squares + count, out, [is_cosine = is_cosine_](double square) {
      return static_cast<Out>(is_cosine ? square / 2 : std::sqrt(square));
    });
  }

  template <class Out>
  void sparse_distances(Out* out) {
    const SparseCenters centers = sparse_centers(SparseCenters::Use::distances);
    const std::size_t count = centers_.rows();
    team_.for_blocks(blocks(1), [&](std::size_t begin, std::size_t end, std::size_t) {
      SparseRow stored;
      Buffer<double> squares;
      for (std::size_t row = begin; row < end; ++row) {
        points_.read(row, stored);
        centers.to_all(stored, squares);
        take_distances(squares.data(), count, out + row * count);
      }
    });
  }

  // Null unless expanded squares are quicker, as they are not if many pairs cancel.
  template <class T>
  std::unique_ptr<ExpandedDistances<T>> expanded_if_best() {
    constexpr std::size_t kSample = 8;
    const std::size_t count = centers_.rows();
    if (points_.rows() < 128 || count * sizeof(T) < 64 || points_.cols() < 24 ||
        !ExpandedDistances<T>::can_take(points_.cols()))
      return nullptr;
    auto expanded = std::make_unique<ExpandedDistances<T>>(
        wide_centers().view(), is_cosine_ ? simd::Wanted::half_square : simd::Wanted::root, team_);
    Buffer<T> rows;
    Buffer<T> out(kSample * count);
    typename ExpandedDistances<T>::Scratch scratch;
    const Matrix<double> sample = points_.take(sample_rows(points_.rows(), kSample));
    const bool pays = expanded->write(simd::pick_all(contiguous_rows(sample, 0, kSample, rows)), out.data(),
                                      scratch, team_) &&
                      8 * scratch.measured_again < out.size() + 8 * kSample;
    return pays ? std::move(expanded) : nullptr;
  }

  // Computes in T, and rounds to Out. False if T was too narrow, or a row is not finite.
  template <class T, class Out>
  bool dense_distances(Out* out) {
    struct Scratch {
      Buffer<T> copied, lanes, wide;
      typename ExpandedDistances<T>::Scratch expanded;
    };
    Buffer<T> converted;
    const std::size_t count = centers_.rows();
    const simd::PickedRows<T> centers = simd::pick_all(contiguous_rows(centers_, 0, count, converted));
    PerWorker<Scratch> scratches(team_.size());
    std::atomic<bool> accurate{true};
    const auto expanded = expanded_if_best<T>();
    constexpr std::size_t kBlockRows = ExpandedDistances<T>::kBlockRows;
    const Blocks tasks = expanded ? Blocks{points_.rows(), kBlockRows} : blocks(4);
    team_.for_blocks(tasks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
      Scratch& scratch = scratches[worker];
      scratch.lanes.resize(simd::center_scratch_size(points_.cols()));
      const auto fill = [&](T* to) {
        const auto rows = points_.block(begin, end, scratch.copied);
        if (expanded && expanded->write(rows, to, scratch.expanded, team_)) return;
        if (!simd::kernels<simd::CenterKernels<T>>().distances(rows, centers, is_cosine_,
                                                               scratch.lanes.data(), to))
          accurate = false;
      };
      if constexpr (std::is_same_v<T, Out>) {
        fill(out + begin * count);
      } else {
        scratch.wide.resize((end - begin) * count);
        fill(scratch.wide.data());
        copy_rows(MatrixView<T>{scratch.wide.data(), end - begin, count}, 0, end - begin,
                  out + begin * count);
      }
    });
    return accurate;
  }
};

}  // namespace

void center_distances(const DataView& points, const Centers& centers, double* out,
                      const Execution& execution) {
  DistanceQuery(points, centers, execution).distances(out);
}

void center_distances(const DataView& points, const Centers& centers, float* out,
                      const Execution& execution) {
  DistanceQuery(points, centers, execution).distances(out);
}

}  // namespace covey
