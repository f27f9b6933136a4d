// Distances between sparse rows, through an inverted index.
//
// A sum over columns is the two rows' own sums, corrected on the few columns that they share. Where that
// cancels too far, and for the norms that are not such a sum, the two rows are merged instead. Columns that
// many rows use would make most of the work, so they are held densely and multiplied in SIMD.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "search/space.hpp"

namespace covey {

class SparseTiles {
 public:
  /// A reduced distance is within this share of the true one; under cosine, within this much of it.
  static constexpr double kError = 1e-7;

  /// All three must outlive it.
  SparseTiles(const Space& from, const Space& to, Team& team);

  void reduced(RowRange from, RowRange to, double* out, std::size_t stride) const;

 private:
  // Under cosine a row's values count `scale` times, in two steps because the product may overflow.
  struct RowSummary {
    double length = 0;  // reduced
    double prescale = 1;
    double scale = 1;

    double scaled(double value) const { return value * prescale * scale; }
  };

  RowSummary summarise(const Space& space, std::size_t row) const;
  std::size_t list_of(std::size_t column) const;
  void build_index(Team& team);
  void choose_dense_lists(std::size_t entries);
  void write_dense_products(RowRange from, const std::vector<RowSummary>& own, RowRange to, double* out,
                            std::size_t stride) const;
  void add_shared(std::size_t row, const RowSummary& summary, RowRange to, double* out) const;

  const Space& from_;
  const Space& to_;
  Team& team_;
  bool is_indexed_;
  std::vector<RowSummary> summaries_;      // of `to_`
  std::vector<std::size_t> used_columns_;  // sorted; empty when every column has a list
  std::vector<std::size_t> starts_;
  Buffer<std::uint32_t> rows_;
  Buffer<double> values_;
  std::vector<std::uint32_t>
      slots_;  // for each list, its place among the dense ones; empty if there are none
  std::size_t dense_lists_ = 0;
  Buffer<double> dense_;  // a run of rows at a time, and in it a list at a time
};

}  // namespace covey
