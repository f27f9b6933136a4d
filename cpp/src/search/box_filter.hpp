// Which centres may be the nearest somewhere in a box (Kanungo et al. 2002).
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "core/rows.hpp"

namespace covey {

/// Drops the candidates that one of them beats everywhere in the box, by the reference distance. Writes the
/// rest to `kept`, in order, and returns how many. `centers` is in C order.
template <std::size_t Cols, class T>
std::size_t filter_for_box(const T* lower, const T* upper, const double* centers,
                           const std::int32_t* candidates, std::size_t count, std::int32_t* kept) {
  const auto center = [&](std::int32_t number) { return centers + number * Cols; };
  std::array<std::array<double, 2>, Cols> sides;
  std::array<double, Cols> middle;
  for (std::size_t j = 0; j < Cols; ++j) {
    sides[j] = {lower[j], upper[j]};
    middle[j] = (sides[j][0] + sides[j][1]) / 2;
  }
  std::int32_t favourite = candidates[0];
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < count; ++i) {
    const double square = squared_distance(middle.data(), center(candidates[i]), Cols);
    favourite = square < least ? candidates[i] : favourite;
    least = std::min(least, square);
  }
  const double* best = center(favourite);
  const double diagonal = squared_distance(lower, upper, Cols);
  std::size_t size = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double* rival = center(candidates[i]);
    std::array<double, Cols> corner;  // where the rival does best against the favourite
    for (std::size_t j = 0; j < Cols; ++j) corner[j] = sides[j][rival[j] > best[j] ? 1 : 0];
    const double to_rival = squared_distance(corner.data(), rival, Cols);
    const double to_best = squared_distance(corner.data(), best, Cols);
    kept[size] = candidates[i];
    // The margin covers the reference's rounding anywhere in the box.
    size += to_rival - to_best <= 0x1p-46 * (to_rival + to_best + diagonal) + 1e-300 ? 1 : 0;
  }
  return size;
}

}  // namespace covey
