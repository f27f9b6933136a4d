#include "agnes/coordinates.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/machine.hpp"
#include "core/permute.hpp"
#include "simd/linkage_kernels.hpp"

namespace covey::hierarchy {

Coordinates::Coordinates(const Distances& distances, std::vector<double> row_weights, Team& team)
    : geometry(distances.geometry()), dims(distances.coordinates()->dims()), weights(std::move(row_weights)) {
  require_memory(static_cast<double>(distances.size()) * (32 * static_cast<double>(dims) + 100),
                 "The linkage", "Let Birch condense the rows first.");
  values.resize(distances.size() * dims);
  rows.resize(distances.size());
  if (geometry.norm() == Norm::l2 && dims >= 8) squared_ = simd::kernels<simd::LinkageKernels>().squared;
  team.for_blocks({size(), rows_per_task(4 * dims)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    std::iota(rows.data() + begin, rows.data() + end, static_cast<Id>(begin));
    const bool is_whole = distances.source_of(end - 1) - distances.source_of(begin) == end - 1 - begin;
    const std::size_t run = is_whole ? end - begin : 1;
    for (std::size_t i = begin; i < end; i += run) {
      const std::size_t source = distances.source_of(i);
      distances.coordinates()->write_coordinates({source, source + run}, values.data() + i * dims);
    }
  });
}

void Coordinates::reorder(const Buffer<Id>& order, Team& team) {
  permute_rows(values.data(), dims, {order.data(), order.size()}, team);
  reorder_all_but_values(order, team);
}

void Coordinates::reorder_all_but_values(const Buffer<Id>& order, Team& team) {
  Buffer<Id> moved_rows(size());
  std::vector<double> moved_weights(weights.size());
  team.for_blocks({size(), rows_per_task(16)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      moved_rows[i] = rows[order[i]];
      if (!weights.empty()) moved_weights[i] = weights[order[i]];
    }
  });
  rows = std::move(moved_rows);
  weights = std::move(moved_weights);
}

Duplicates Coordinates::collapse_duplicates(Team& team) {
  Duplicates found = duplicates_among(view(), weights, team);
  if (found.copies.empty()) return found;
  rows.assign(found.firsts.begin(), found.firsts.end());
  for_each_polling(size(), team, [&](std::size_t point) {
    std::memmove(values.data() + point * dims, (*this)[rows[point]], dims * sizeof(double));
  });
  values.resize(size() * dims);
  return found;
}

}  // namespace covey::hierarchy
