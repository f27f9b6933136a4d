// A radix sort on the bits of doubles, which adapts to their range at each level.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/buffer.hpp"
#include "core/floats.hpp"
#include "core/polling.hpp"

namespace covey {

template <class T, class Value>
class RadixSort {
 public:
  RadixSort(const Value& value, Team& team) : value_(value), team_(team) {}

  void sort(std::vector<T>& items) const {
    const auto is_less = [&](const T& x, const T& y) { return value_(x) < value_(y); };
    if (std::is_sorted(items.begin(), items.end(), is_less)) return;
    Buffer<T> dealt(items.size());
    if (items.size() <= kMostBuckets / 4) return sort_run(items.data(), items.size(), dealt.data());
    const std::vector<std::uint32_t> ends = deal(items.data(), items.size(), 2048, dealt.data());
    team_.for_each(ends.size(), [&](std::size_t bucket, std::size_t) {
      const std::size_t begin = bucket == 0 ? 0 : ends[bucket - 1];
      sort_run(dealt.data() + begin, ends[bucket] - begin, items.data() + begin);
      std::copy(dealt.data() + begin, dealt.data() + ends[bucket], items.data() + begin);
    });
  }

 private:
  static constexpr std::size_t kFew = 48;
  static constexpr std::size_t kMostBuckets = 1 << 15;

  // An integer that orders as the value does.
  std::uint64_t key_of(const T& item) const {
    const double value = value_(item) + 0.0;  // −0 becomes 0
    const auto bits = bit_cast<std::uint64_t>(value);
    return value < 0 ? ~bits : bits | std::uint64_t{1} << 63;
  }

  // Moves the items to `to`, dealt into buckets of equal widths in key. Returns the end of each bucket, or
  // nothing, and moves nothing, if all the values are equal.
  std::vector<std::uint32_t> deal(const T* from, std::size_t count, std::size_t buckets, T* to) const {
    std::uint64_t lowest = key_of(from[0]);
    std::uint64_t highest = lowest;
    for_each_polling(count, team_, [&](std::size_t i) {
      lowest = std::min(lowest, key_of(from[i]));
      highest = std::max(highest, key_of(from[i]));
    });
    if (lowest == highest) return {};
    int shift = 0;
    while ((highest - lowest) >> shift >= buckets) ++shift;
    const auto bucket_of = [&, lowest, shift](const T& item) { return (key_of(item) - lowest) >> shift; };
    std::vector<std::uint32_t> places(((highest - lowest) >> shift) + 1);
    for_each_polling(count, team_, [&](std::size_t i) { ++places[bucket_of(from[i])]; });
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::uint32_t{0});
    for_each_polling(count, team_, [&](std::size_t i) { to[places[bucket_of(from[i])]++] = from[i]; });
    return places;
  }

  // `from` may be `to`. It is quick when every item is near its place.
  void insertion_sort(const T* from, std::size_t count, T* to) const {
    for_each_polling(count, team_, [&](std::size_t i) {
      const T item = from[i];
      std::size_t place = i;
      for (; place > 0 && value_(item) < value_(to[place - 1]); --place) to[place] = to[place - 1];
      to[place] = item;
    });
  }

  // Each level narrows the range of keys by at least five bits.
  void sort_run(T* run, std::size_t count, T* scratch) const {
    if (count <= kFew) return insertion_sort(run, count, run);
    std::size_t begin = 0;
    for (const std::size_t end : deal(run, count, std::min(4 * count, kMostBuckets), scratch)) {
      if (end - begin > kFew) sort_run(scratch + begin, end - begin, run + begin);
      if (end >> 16 != begin >> 16) team_.poll();
      begin = end;
    }
    insertion_sort(scratch, begin, run);
  }

  Value value_;
  Team& team_;
};

/// A stable sort of fewer than 2³² items by `value(item)`, a double that is not NaN.
template <class T, class Value>
void sort_by(std::vector<T>& items, const Value& value, Team& team) {
  RadixSort<T, Value>(value, team).sort(items);
}

}  // namespace covey
