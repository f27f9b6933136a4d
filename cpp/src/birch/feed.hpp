// Hands rows of any type and layout to a tree, a block at a time, in the form that its kernels take.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <vector>

#include "covey/cf_tree.hpp"
#include "search/points.hpp"
#include "simd/cf_kernels.hpp"

namespace covey::cf {

/// Checked features. Null weights are all ones, and null scatters all zeros.
struct Features {
  DataView means;
  const double* weights = nullptr;
  const double* scatters = nullptr;

  static Features of(const Subclusters& found) {
    return {found.centers, found.weights.data(), found.scatters.data()};
  }
};

/// The rows from `first` on.
inline simd::CfRows rows_from(simd::CfRows rows, std::size_t first) {
  rows.means += static_cast<std::ptrdiff_t>(first) * rows.stride;
  if (rows.weights != nullptr) rows.weights += first;
  if (rows.scatters != nullptr) rows.scatters += first;
  rows.count -= first;
  return rows;
}

/// In runs of a fixed length, which need no call. The last run overlaps the one before.
inline void copy_row(const double* row, std::size_t cols, double* out) {
  constexpr std::size_t kRun = 8;
  for (std::size_t j = 0; cols < kRun && j < cols; ++j) out[j] = row[j];
  for (std::size_t j = 0; cols >= kRun && j < cols; j += kRun) {
    const std::size_t at = std::min(j, cols - kRun);
    std::memcpy(out + at, row + at, kRun * sizeof(double));
  }
}

/// Calls `use(rows)` with the rows of positive weight in each block.
template <class Use>
void feed(const Features& features, std::size_t padded_cols, const Use& use) {
  const std::size_t cols = features.means.cols();
  const Blocks blocks{features.means.rows(), std::clamp<std::size_t>(2048 / padded_cols, 16, 1024)};
  RowReader<double> reader;
  Buffer<double> padded;
  std::vector<double> weights;
  for (std::size_t block = 0; block < blocks.number(); ++block) {
    const std::size_t begin = blocks.begin(block);
    const MatrixView<double> view =
        view_of(reader.read({features.means}, begin, blocks.end(block), blocks.count));
    simd::CfRows rows{view.data, view.row_stride, nullptr, nullptr, view.rows};
    if (features.scatters != nullptr) rows.scatters = features.scatters + begin;
    const double* given = rows.weights = features.weights != nullptr ? features.weights + begin : nullptr;
    // Subclusters have positive weights, so leaving rows out never has to move scatters.
    if (padded_cols != cols || (given != nullptr && std::count(given, given + view.rows, 0.0) > 0)) {
      if (padded.empty()) padded.assign(view.rows * padded_cols, 0.0);
      weights.resize(view.rows);
      rows = {padded.data(), static_cast<std::ptrdiff_t>(padded_cols), weights.data(), rows.scatters, 0};
      for (std::size_t i = 0; i < view.rows; ++i) {
        weights[rows.count] = given != nullptr ? given[i] : 1.0;
        copy_row(view.row(i), cols, &padded[rows.count * padded_cols]);
        rows.count += weights[rows.count] > 0 ? 1 : 0;
      }
    }
    use(rows);
  }
}

}  // namespace covey::cf
