// Serial work that can outlast 20 ms, cut into steps between which an interrupt can land.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"

namespace covey {

/// A serial loop over 0 to `count - 1` whose steps are short.
template <class Body>
void for_each_polling(std::size_t count, Team& team, const Body& body) {
  constexpr std::size_t kSteps = 1 << 12;
  for (std::size_t begin = 0; begin < count; begin += kSteps) {
    if (begin > 0) team.poll();
    for (std::size_t i = begin, end = std::min(count, begin + kSteps); i < end; ++i) body(i);
  }
}

/// `values.resize(count, value)` in steps, because touching fresh memory can take longer than an interrupt
/// may.
template <class Vector>
void grow_polling(Vector& values, std::size_t count, const typename Vector::value_type& value, Team& team) {
  constexpr std::size_t kStep = 1 << 16;
  if (count > values.capacity()) {
    values.reserve(count);
    advise_huge_pages(values.data(), count * sizeof value);
  }
  while (values.size() + kStep < count) {
    values.resize(values.size() + kStep, value);
    team.poll();
  }
  values.resize(count, value);
}

/// `result_vector(count)`, zeroed in steps.
template <class T>
std::vector<T> result_vector(std::size_t count, Team& team) {
  require_room_for_result(static_cast<double>(count) * sizeof(T));
  std::vector<T> values;
  grow_polling(values, count, T{}, team);
  return values;
}

}  // namespace covey
