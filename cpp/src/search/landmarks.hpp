// Bounds for a first search among centres that lie in clumps, or that are many for their few columns.
//
// A few well-spread centres serve as landmarks. A row at distance r from a landmark is at least t − r from a
// group of centres whose nearest member is t from that landmark, which rules most of the groups out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "search/nearest.hpp"

namespace covey {

class Landmarks {
 public:
  struct Scratch {
    NearestScratch search;
    Buffer<float> bounds;
  };

  /// Whether a search of so many rows could repay choosing them.
  static bool may_pay(std::size_t rows, std::size_t centers, std::size_t cols);

  Landmarks(const Matrix<double>& centers, bool float32_rows, Team& team);

  /// Whether they save time, judging by the centres themselves as rows.
  bool pay() const { return pay_; }

  /// The groups that the bounds are for, as NearestCenters takes them.
  std::size_t group_size() const { return groups_.size; }
  const std::vector<std::uint32_t>& order() const { return order_; }

  /// Sets each row's lower bounds, in `frame`, and writes a centre near it to `nearby`, which has room for a
  /// whole number of vectors. The rows are not picked.
  template <class T>
  void bound(const simd::PickedRows<T>& rows, const Frame& frame, const RowBounds& bounds,
             std::int32_t* nearby, Scratch& scratch, Team& team) const;

 private:
  struct Cover;

  Cover choose(const Matrix<double>& centers, Team& team);
  bool saves_time(const Cover& cover, const Matrix<double>& gaps) const;

  Blocks groups_;
  std::vector<std::uint32_t> order_;
  std::vector<std::size_t> chosen_;  // the landmarks' numbers among the centres
  Matrix<double> places_;
  std::unique_ptr<NearestCenters> search_;  // among the landmarks
  Matrix<float> gaps_;                      // from each group to each landmark, in that search's frame
  bool pay_;
};

}  // namespace covey
