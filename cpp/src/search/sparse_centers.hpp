// Distances from sparse rows to dense centres, in time that follows the rows' stored values.
//
// They come from ‖x‖² + ‖c‖² − 2x·c in float64. Where that has cancelled, as with a column of years, they are
// the squared differences in the row's columns plus the rest of ‖c‖², found in twice the precision. Only for
// near ties is the reference distance summed, over the columns in which the row or the centre is not zero.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "search/points.hpp"
#include "simd/center_kernels.hpp"

namespace covey {

class SparseCenters {
 public:
  /// An expansion below this share of ‖x‖² + ‖c‖² has cancelled too far to be used.
  static constexpr double kLeastShare = 1e-5;

  /// For `labels`, `nearest` may screen in float32, and `to_all` may not be called.
  enum class Use { labels, distances };

  /// `centers` has contiguous rows, and must outlive this.
  SparseCenters(const DataView& centers, Use use) : centers_(centers), use_(use) {}

  /// Takes in the centres' present values, and refuses bad ones. `values_to_come` is about how many stored
  /// values will be held against all the centres: for enough of them, a transposed copy of the centres pays.
  void refresh(std::size_t values_to_come, Team& team);

  double reference(const SparseRow& row, std::size_t center) const;

  /// These are accurate to 1e-9 or better. `to_all` resizes `out`.
  double to_one(const SparseRow& row, std::size_t center) const;
  void to_all(const SparseRow& row, Buffer<double>& out) const;

  /// The centre that the reference picks. The two distances are as accurate as the expansion.
  simd::ExactNearest nearest(const SparseRow& row, Buffer<double>& scratch) const;

  struct Scratch {
    SparseRow row;
    Buffer<double> squares;
    Buffer<float> values;
  };

  /// The same centre for each of rows `first + picks[i]`, and at most how much nearer it is than any other.
  void label(const Points& points, std::size_t first, Span<std::uint32_t> picks, std::int32_t* labels,
             double* leads, Scratch& scratch) const;

 private:
  /// A sum of about 104 bits, by Knuth's two-sum.
  struct WideSum {
    double high = 0;
    double low = 0;

    void add(double value);
  };
  struct Support {
    std::once_flag listed;
    std::vector<std::size_t> columns;
    WideSum norm;
  };

  const Support& support_of(std::size_t center) const;
  double by_differences(const SparseRow& row, std::size_t center) const;
  bool is_screened(double row_norm) const;
  double dot(const SparseRow& row, std::size_t center) const;
  void expand_all(const SparseRow& row, double row_norm, Buffer<double>& out) const;
  double mend(double expanded, const SparseRow& row, double row_norm, std::size_t center) const;

  DataView centers_;
  Use use_;
  std::vector<double> norms_;
  Buffer<float> screen_norms_;
  Buffer<float> screen_;  // the centres, transposed; at most one of these two is filled
  Buffer<double> by_column_;
  mutable std::vector<Support> supports_;  // each centre's non-zero columns, listed when first needed
};

}  // namespace covey
