// The half of an EM round that reads rows: responsibilities and moments, fused over cache-sized blocks.
//
// Summaries of different rows that share their anchors merge by addition, whether the rows are one thread's
// task or another machine's share of the data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/mixture.hpp"
#include "mixture/block.hpp"
#include "simd/moment_kernels.hpp"

namespace covey {

/// What a pass sums, and about which points.
struct Anchors {
  simd::Squares squares = simd::Squares::full;
  /// Near each component's new mean, so that its covariance does not come from a difference of large sums.
  Matrix<double> origins;
  /// The share of the total weight that each component is expected to get, or less. A responsibility below
  /// the rounding error of that share may be skipped.
  std::vector<double> shares;
};

struct Summary {
  Summary() = default;
  /// Of no rows.
  Summary(const Anchors& anchors, Team& team) { reset(anchors, team); }

  void reset(const Anchors& anchors, Team& team);
  void merge(const Summary& other, Team& team);

  double mass(std::size_t component) const { return records[component * layout.size]; }
  double total_mass() const;
  const double* first(std::size_t component) const {
    return &records[component * layout.size + simd::kMomentPadding];
  }
  /// For `j` up to `i` with full squares, and for `j` equal to `i` with diagonal ones.
  double second(std::size_t component, std::size_t i, std::size_t j) const {
    return first(component)[(layout.squares == simd::Squares::full ? 1 + i : 1) * layout.stride + j];
  }

  simd::MomentLayout layout{};
  Buffer<double> records;
  double log_likelihood = 0;  ///< the weighted sum over the rows
};

/// Checked rows. Their weights, which may be null, count `weight_scale` times.
struct WeightedRows {
  DataView points;
  const double* weights = nullptr;
  double weight_scale = 1;
};

/// Refuses a fit that cannot hold its summaries and models, of which each has `matrices` square matrices.
void check_memory(const DataView& points, std::size_t components, std::size_t matrices, const Team& team);

/// Summarises one set of rows, again and again, in the same working memory.
class Summariser {
 public:
  /// Fills a block's table, which starts as zeros, with responsibilities.
  using Assign = std::function<void(const RowBlock&)>;

  Summariser(const WeightedRows& rows, Team& team)
      : rows_(rows), team_(team), workspaces_(team.size()), parts_(team.slots()) {}

  double weight_scale() const { return rows_.weight_scale; }

  /// With the responsibilities that the model gives.
  Summary summarise(const Mixture& model, const Anchors& anchors);

  /// Rows `begin` to `end`, with the caller's responsibilities.
  Summary summarise(const Assign& assign, const Anchors& anchors, std::size_t begin, std::size_t end);

 private:
  struct Workspace {
    RowBlock block;
    Buffer<double> partial_sums, staged;
    Buffer<std::uint32_t> listed;
  };

  Summary pass(const std::function<void(RowBlock&)>& respond, const BlockShape& shape, std::size_t row_cost,
               const Anchors& anchors, std::size_t begin, std::size_t end);
  double weigh(RowBlock& block) const;
  void add_listed_rows(Workspace& space, const Anchors& anchors, Summary& summary) const;

  WeightedRows rows_;
  Team& team_;
  const simd::MomentKernels& kernels_ = simd::kernels<simd::MomentKernels>();
  PerWorker<Workspace> workspaces_;
  PerWorker<Summary> parts_;
  Buffer<double> padded_origins_;
};

}  // namespace covey
