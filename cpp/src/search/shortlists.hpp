// The k least of a stream of values, for each of several streams.
//
// Values are appended unsorted, and a list that has grown long enough is cut back by selection. That takes a
// constant time a value, with none of the unpredictable branches of a heap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/buffer.hpp"

namespace covey {

/// Moves the values for which `is_first` holds to the front without a branch, and returns their end.
template <class T, class IsFirst>
T* partition_evenly(T* first, T* last, const IsFirst& is_first) {
  for (T* at = first; at != last; ++at) {
    const T value = *at;
    *at = *first;
    *first = value;
    first += is_first(value) ? 1 : 0;
  }
  return first;
}

/// std::nth_element, but several times as fast.
template <class T>
void select_nth(T* first, T* nth, T* last) {
  for (int rounds = 0; last - first > 1; ++rounds) {
    if (rounds == 64) return std::nth_element(first, nth, last);
    const T a = *first;
    const T b = first[(last - first) / 2];
    const T pivot = std::max(std::min(a, b), std::min(std::max(a, b), last[-1]));
    T* middle = partition_evenly(first, last, [&](const T& value) { return value < pivot; });
    if (middle == first) {
      middle = partition_evenly(first, last, [&](const T& value) { return !(pivot < value); });
      if (nth < middle) return;
    }
    (nth < middle ? last : first) = middle;
  }
}

template <class T>
class Shortlists {
 public:
  /// A list is cut back when it has `spare` more than k values, and has room for `burst` beyond that.
  /// `none` is above every value.
  Shortlists(std::size_t lists, std::size_t k, std::size_t spare, std::size_t burst, const T& none)
      : k_(k), spare_(spare), room_(k + spare + burst), none_(none), values_(lists * room_), states_(lists) {
    clear();
  }

  void clear() { std::fill(states_.begin(), states_.end(), State{none_, 0, k_}); }

  /// No value from this one up can be among the k least.
  const T& bound(std::size_t list) const { return states_[list].bound; }
  T* values(std::size_t list) { return values_.data() + list * room_; }

  /// For values below the bound: `write(out)` stores up to `burst + 1` of them, and returns their end.
  template <class Write>
  void append(std::size_t list, const Write& write) {
    State& state = states_[list];
    state.size = static_cast<std::size_t>(write(values(list) + state.size) - values(list));
    if (state.size >= state.due) trim(list);
  }

  void offer(std::size_t list, const T& value) {
    if (value < bound(list)) append(list, [&](T* out) { return *out = value, out + 1; });
  }

  /// Keeps only the k least values, and returns the greatest of them: `none` if there are too few.
  const T& trim(std::size_t list) {
    State& state = states_[list];
    if (state.size > k_ || state.size == state.due) {
      T* first = values(list);
      select_nth(first, first + k_ - 1, first + state.size);
      state = {first[k_ - 1], k_, k_ + spare_};
    }
    return state.bound;
  }

 private:
  struct State {
    T bound;
    std::size_t size;
    std::size_t due;
  };

  std::size_t k_, spare_, room_;
  T none_;
  Buffer<T> values_;
  std::vector<State> states_;
};

}  // namespace covey
