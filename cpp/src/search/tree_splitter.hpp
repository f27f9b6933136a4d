// Splits a KD-tree's node several levels deep in one pass over its rows.
//
// A sample picks the widest column, and how many halvings it deserves before another column would be wider.
// A counting sort into equal-width buckets then orders the rows along it, and only the buckets that a cut
// passes through are sorted further. Other columns break ties at a cut, so that equal rows stay together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "search/tree_order.hpp"

namespace covey {

/// The `i`th of a sequence of places below `count` that is well spread, and in step with no period in the
/// data.
inline std::size_t sample_place(std::size_t i, std::size_t count) {
  return std::uint64_t{static_cast<std::uint32_t>((i + 1) * 0x9E3779B9U)} * count >> 32;
}

/// One for each worker.
class TreeSplitter {
 public:
  explicit TreeSplitter(std::size_t leaf_rows) : leaf_rows_(leaf_rows) {}

  /// Reorders `order`, the numbers of the node's `count` rows, and appends the descendants that they are now
  /// divided among. Given a team, it works in parallel, to the same result.
  template <class T>
  void split(const MatrixView<T>& points, TreeNode node, std::uint32_t* order, std::size_t count,
             std::vector<TreeNode>& parts, Team* team = nullptr);

 private:
  struct Run {
    std::size_t begin;
    std::size_t end;
    std::size_t column;
    int tie_breaks;  // how many columns before this one its rows are equal in
    bool is_tied;    // they are equal in this one too
    bool is_first;   // this column has not divided them yet
  };

  template <class T>
  std::size_t choose_column(const MatrixView<T>& points, TreeNode node, const std::uint32_t* order,
                            std::size_t count, int& levels);
  template <class T>
  void sort_run(const MatrixView<T>& column, std::uint32_t* order, Run run, Team* team);

  std::size_t leaf_rows_;
  std::vector<double> spreads_;
  std::vector<std::size_t> cuts_;
  std::vector<Run> unsorted_;
  Buffer<std::uint16_t> buckets_;
  Buffer<std::uint32_t> counts_;
  Buffer<std::uint32_t> moved_;
};

}  // namespace covey
