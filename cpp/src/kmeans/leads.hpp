// A row's lead, the amount by which its centre is nearer than any other, shrinks by at most the distance that
// two centres travel. So each row is looked at again only once the centres have travelled that far, and a
// round reads one number for the others.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"
#include "simd/kmeans_kernels.hpp"

namespace covey {

class Leads {
 public:
  explicit Leads(std::size_t rows) : due_(rows + simd::kMaxLanes) {
    std::fill(due_.end() - simd::kMaxLanes, due_.end(), 0.0);
  }

  /// The rows whose label is in doubt, counted from `begin`, a multiple of kMaxLanes. Until the centres have
  /// moved, that is all of them.
  Span<std::uint32_t> list_due(std::size_t begin, std::size_t end, Buffer<std::uint32_t>& rows) const {
    rows.resize(end - begin + 8);
    if (travelled_ == 0) {
      std::iota(rows.begin(), rows.end(), 0);
      return {rows.data(), end - begin};
    }
    return {rows.data(), simd::kernels<simd::KMeansKernels>().list_due(due_.data() + begin, end - begin,
                                                                       travelled_, rows.data())};
  }

  void set(std::size_t row, double lead) { due_[row] = travelled_ + lead; }

  void centers_moved(const std::vector<double>& squared_moves) {
    double largest[2] = {};
    std::partial_sort_copy(squared_moves.begin(), squared_moves.end(), largest, largest + 2,
                           std::greater<>());
    // The margins cover rounding, in these sums and in `due_`, and moves whose squares underflow.
    travelled_ =
        (travelled_ + (std::sqrt(largest[0]) + std::sqrt(largest[1])) * (1 + 1e-6)) * (1 + 0x1p-50) + 1e-150;
  }

 private:
  Buffer<double> due_;  // the value of `travelled_` from which a row's label is in doubt
  double travelled_ = 0;
};

}  // namespace covey
