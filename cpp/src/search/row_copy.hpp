// Copies of rows that are not contiguous, for work that picks scattered rows or passes over them many times.
#pragma once

#include <cstddef>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// A copy of so many values costs nobody memory.
constexpr std::size_t kMostValuesInSmallCopy = std::size_t{1} << 22;

/// Writes dense rows in C order. It is `copy_rows` for one type, and quicker on frames and Fortran order.
template <class T>
void write_in_c_order(const MatrixView<T>& rows, T* out);

class RowCopy {
 public:
  /// The same points with contiguous rows: in place if they have those or are sparse, else copied to here.
  DataView of(const DataView& points, Team& team);

  /// For a copy that only saves time: it leaves the points in place if there is no room to spare.
  DataView if_room(const DataView& points, Team& team);

  bool is_made() const { return !floats_.empty() || !doubles_.empty(); }

 private:
  Buffer<float> floats_;
  Buffer<double> doubles_;
};

}  // namespace covey
