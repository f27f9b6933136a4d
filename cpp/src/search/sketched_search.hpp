// The nearest of many centres for long rows that vary mostly along a few axes, such as embeddings. It is the
// first round of Elkan's assignment step, with sketches, and keeps no bounds.
#pragma once

#include <cstddef>
#include <cstdint>

#include "search/coarse_centers.hpp"
#include "search/elkan_batch.hpp"

namespace covey {

class SketchedSearch {
 public:
  /// The most rows that `label` takes.
  static constexpr std::size_t kBatchRows = 48;

  struct Scratch {
    ElkanScratch batch;
    FramedBuffer framed, coarse, sketches;
    Buffer<std::uint16_t> lower;
  };

  /// Whether the job is large enough to repay looking for the axes.
  static bool may_pay(std::size_t rows, std::size_t centers, std::size_t cols);

  /// The points are dense and checked. `centers` must outlive this.
  SketchedSearch(const Matrix<double>& centers, const Points& points, Team& team);

  /// Whether the axes that it found keep enough of the points. If not, `label` may not be called.
  bool pay() const { return centers_.sketcher() != nullptr; }

  /// The labels last until the scratch is used again.
  template <class T>
  const std::int32_t* label(LazyBlock<T>& rows, Scratch& scratch, Team& team) const;

 private:
  CoarseCenters centers_;
};

}  // namespace covey
