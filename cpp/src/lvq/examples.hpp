// The checked rows that LVQ learns from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "core/weights.hpp"
#include "covey/views.hpp"
#include "search/row_copy.hpp"

namespace covey {

class Examples {
 public:
  Examples(const DataView& given_points, Span<std::int32_t> given_labels, Span<double> sample_weight,
           Team& team);
  Examples(const Examples&) = delete;
  Examples& operator=(const Examples&) = delete;

  /// Widens `bounds`, a row of least and a row of greatest values, to hold the weighted rows.
  void widen(Matrix<double>& bounds, Team& team) const;

  /// An estimate of the mean column variance that outliers do not sway.
  double typical_variance() const;

  DataView points;  ///< with contiguous rows
  Span<std::int32_t> labels;
  Weights weights;
  /// The rows of positive weight, in the order of the next pass. The others take no part.
  Buffer<std::uint32_t> order;
  /// How many of them each class has, up to the last class that has any.
  std::vector<std::size_t> class_sizes;

 private:
  RowCopy copy_;
};

/// Widens two such rows to hold a row.
template <class T>
void widen_to(const T* row, Matrix<double>& bounds) {
  double* least = bounds.row(0);
  double* greatest = bounds.row(1);
  for (std::size_t j = 0; j < bounds.cols; ++j) {
    // Branches, because a store for each row would make the next one wait.
    if (row[j] < least[j]) least[j] = row[j];
    if (row[j] > greatest[j]) greatest[j] = row[j];
  }
}

/// One more than the greatest class in `labels`, which errors call `name`.
std::size_t count_classes(Span<std::int32_t> labels, const char* name);

}  // namespace covey
