// The nearest of many centres in few columns.
//
// A tree of cuts, fitted to a sample of the rows, divides the sample's box into cells. Each cell lists the
// few centres that may be the nearest somewhere in it, and a row meets only those, by the reference distance.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

class Cells {
 public:
  static constexpr std::size_t kMostColumns = 3;
  static constexpr std::size_t kBatchRows = 256;

  /// Whether a search of so many rows could repay cutting them.
  static bool may_pay(std::size_t rows, std::size_t centers, std::size_t cols);

  /// The points are dense, and need not have been checked. `centers` must outlive this.
  Cells(const DataView& points, const Matrix<double>& centers, Team& team);

  /// Whether the lists are short enough to save time.
  bool pay() const;

  /// Labels up to kBatchRows rows in C order. Returns false if one holds a value that `check_values` refuses.
  bool label(const double* rows, std::size_t count, std::int32_t* labels, Team& team) const;

 private:
  template <std::size_t Cols>
  class Cutter;

  /// Values above `at` go to the second child.
  struct Cut {
    double at;
    std::size_t column;
  };
  /// A run of `listed_`.
  struct List {
    std::uint32_t begin;
    std::uint32_t end;
  };

  template <std::size_t Cols>
  bool label_with(const double* rows, std::size_t count, std::int32_t* labels, Team& team) const;

  const Matrix<double>& centers_;
  std::size_t depth_ = 0;
  double lower_[kMostColumns] = {};
  double upper_[kMostColumns] = {};
  std::vector<Cut> cuts_;             // Node i, from 1, has the children 2i and 2i + 1.
  std::vector<List> lists_;           // for each cell
  std::vector<std::int32_t> listed_;  // It starts with all the centres, for rows outside the box.
  double mean_list_ = 0;              // over the sample
};

}  // namespace covey
