// The choices that DBSCAN makes from the data. None changes a result; tests force each one.
#pragma once

#include <cstddef>
#include <optional>

#include "covey/dbscan.hpp"

namespace covey::density {

struct Strategy {
  /// Compare every pair in tiles, even where a tree could serve.
  bool avoids_tree = false;
  /// Whether the tree holds float32 coordinates.
  std::optional<bool> is_float32;
  /// How many principal axes the tree is built on; 0 for the coordinates themselves.
  std::optional<std::size_t> axes;
  /// The memory for recordings.
  std::optional<std::size_t> recording_bytes;
  /// Whether a grid thins the rows first, where that is possible.
  std::optional<bool> uses_grid;
};

DbscanResult dbscan_with(const Strategy& strategy, const DataView& points, const DbscanOptions& options,
                         const Execution& execution = {});

void check_eps(double eps);

}  // namespace covey::density
