// The k least of a stream of values, for each of several streams.
//
// Values are appended unsorted, and a list that has grown long enough is cut back by selection. That takes a
// constant time a value, with none of the unpredictable branches of a heap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include "core/bits.hpp"
#include "core/buffer.hpp"
#include "simd/select_kernels.hpp"

namespace covey {

/// The k-th least of k or more values.
inline double kth_least(const double* values, std::size_t count, std::size_t k) {
  constexpr std::size_t kFew = 1024;
  double few[kFew + simd::kMaxLanes];
  Buffer<double> many(count > kFew ? count + simd::kMaxLanes : 0);
  return simd::kernels<simd::SelectKernels>().nth(values, count, k - 1, count > kFew ? many.data() : few);
}

class LeastValues {
 public:
  /// A list is cut back when it has `spare` more than k values, and has room for `burst` beyond that.
  LeastValues(std::size_t lists, std::size_t k, std::size_t spare, std::size_t burst)
      : k_(k), spare_(spare), room_(k + spare + burst), values_(lists * room_), states_(lists) {
    clear();
  }

  void clear() {
    std::fill(states_.begin(), states_.end(), State{std::numeric_limits<double>::infinity(), 0, k_});
  }

  /// No value from this one up can be among the k least.
  double bound(std::size_t list) const { return states_[list].bound; }

  /// For values below the bound: `write(out)` stores up to `burst + 1` of them, and returns their end.
  template <class Write>
  void append(std::size_t list, const Write& write) {
    State& state = states_[list];
    state.size = static_cast<std::size_t>(write(values(list) + state.size) - values(list));
    if (state.size >= state.due) trim(list);
  }

  void offer(std::size_t list, double value) {
    if (value < bound(list)) append(list, [&](double* out) { return *out = value, out + 1; });
  }

  /// Keeps only the k least values, and returns the greatest of them: infinity if there are too few.
  double trim(std::size_t list) {
    State& state = states_[list];
    if (state.size > k_ || state.size == state.due) {
      double* first = values(list);
      const double kth = kth_least(first, state.size, k_);
      std::fill(first + kernels_->keep_below(first, state.size, kth), first + k_, kth);
      state = {kth, k_, k_ + spare_};
    }
    return state.bound;
  }

 private:
  struct State {
    double bound;
    std::size_t size;
    std::size_t due;
  };

  double* values(std::size_t list) { return values_.data() + list * room_; }

  const simd::SelectKernels* kernels_ = &simd::kernels<simd::SelectKernels>();
  std::size_t k_, spare_, room_;
  Buffer<double> values_;
  std::vector<State> states_;
};

/// The same for one stream of rows with their distances, in which the lowest row wins a tie.
class NearestList {
 public:
  explicit NearestList(std::size_t k) : k_(k), reduced_(2 * k + 32), rows_(reduced_.size()) { clear(); }

  void clear() {
    size_ = 0;
    due_ = k_;
    bound_ = std::numeric_limits<double>::infinity();
    last_row_ = std::numeric_limits<std::uint32_t>::max();
  }

  double bound() const { return bound_; }
  bool may_take(double reduced, std::uint32_t row) const {
    return reduced < bound_ || (reduced == bound_ && row < last_row_);
  }

  /// Takes those of 32 rows that have their bit in `found`.
  void append(const double* reduced, const std::uint32_t* rows, std::uint32_t found) {
    std::size_t size = size_;
    for_each_bit(found, [&](std::uint32_t lane) {
      reduced_[size] = reduced[lane];
      rows_[size++] = rows[lane];
    });
    size_ = size;
    if (size_ >= due_) trim();
  }

  /// Writes the k nearest, in order. Returns false if there are too few.
  bool write(double* reduced, std::int32_t* rows) {
    if (size_ < k_) return false;
    if (size_ > k_) trim();
    ranked_.resize(k_);
    for (std::size_t i = 0; i < k_; ++i) ranked_[i] = {reduced_[i], static_cast<std::int32_t>(rows_[i])};
    std::sort(ranked_.begin(), ranked_.end());
    for (std::size_t i = 0; i < k_; ++i) std::tie(reduced[i], rows[i]) = ranked_[i];
    return true;
  }

 private:
  void trim() {
    const double bound = bound_ = kth_least(reduced_.data(), size_, k_);
    tied_.clear();
    std::size_t kept = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      if (reduced_[i] == bound) tied_.push_back(rows_[i]);
      rows_[kept] = rows_[i];
      reduced_[kept] = reduced_[i];
      kept += reduced_[i] < bound ? 1 : 0;
    }
    std::uint32_t* last = tied_.data() + (k_ - kept - 1);
    std::nth_element(tied_.data(), last, tied_.data() + tied_.size());
    last_row_ = *last;
    std::copy(tied_.data(), last + 1, rows_.data() + kept);
    std::fill(reduced_.data() + kept, reduced_.data() + k_, bound);
    size_ = k_;
    due_ = 2 * k_;
  }

  std::size_t k_;
  std::size_t size_ = 0;
  std::size_t due_ = 0;
  double bound_ = 0;
  std::uint32_t last_row_ = 0;  // of those at the bound
  std::vector<double> reduced_;
  std::vector<std::uint32_t> rows_, tied_;
  std::vector<std::pair<double, std::int32_t>> ranked_;
};

}  // namespace covey
