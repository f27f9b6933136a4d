// k-means over chunks of rows that live elsewhere: the rounds of one machine, from k-means‖ seeds (Bahmani,
// Moseley, Vattani, Kumar and Vassilvitskii 2012).
#pragma once

#include <cstddef>
#include <functional>

#include "covey/kmeans.hpp"
#include "kmeans/chunk.hpp"

namespace covey {

struct KMeansChunks {
  /// Has the shape and type of all the rows together, but repeats the first of the heaviest ones.
  DataView outline;
  double total_weight;
  std::size_t positive_rows;
  /// The merged answers of all the chunks.
  std::function<Matrix<double>(const ChunkRequest&)> ask;
};

/// The result has no labels.
KMeansResult kmeans_over_chunks(const KMeansChunks& chunks, const KMeansOptions& options,
                                const Execution& execution);

}  // namespace covey
