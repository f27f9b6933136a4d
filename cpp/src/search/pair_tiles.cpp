#include "search/pair_tiles.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "search/row_pairs.hpp"
#include "simd/pair_kernels.hpp"

namespace covey {

using simd::kPanelRows;

double checked_distance(double distance, std::size_t i, std::size_t j) {
  require(!std::isnan(distance), "The metric gave NaN for rows ", i, " and ", j, ".");
  return distance;
}

PairTiles::PairTiles(const Space& from, const Space& to, Team& team, Rounding rounding)
    : from_(from), to_(to), team_(team), rounding_(rounding) {
  if (from.has_norm() && !(from.has_coordinates() && to.has_coordinates())) {
    sparse_ = std::make_unique<SparseTiles>(from, to, team);
  }
}

std::size_t PairTiles::tile_rows() const {
  if (sparse_ || from_.kind() == MetricKind::precomputed) return 16;
  const std::size_t cost = from_.dims() * (from_.norm() == Norm::lp ? 8 : 1);
  return std::clamp<std::size_t>((std::size_t{1} << 17) / cost, 4, 256);
}

std::size_t PairTiles::tile_cols() const {
  if (sparse_) return from_.norm() == Norm::linf || from_.norm() == Norm::lp ? 256 : 8192;
  return from_.kind() == MetricKind::precomputed ? 2048 : 256;
}

void PairTiles::reduced(RowRange from, RowRange to, double* out, std::size_t stride, Scratch& scratch) const {
  if (from.size() == 0 || to.size() == 0) return;
  if (sparse_) return sparse_->reduced(from, to, out, stride);
  if (from_.kind() == MetricKind::precomputed) return from_matrix(from, to, out, stride);
  if (from_.metric().between) return from_pair_function(from, to, out, stride, scratch);
  if (from_.kind() == MetricKind::custom) return from_function(from, to, out, stride, scratch);
  from_coordinates(from, to, out, stride, scratch);
}

void PairTiles::distances(RowRange from, RowRange to, double* out, std::size_t stride,
                          Scratch& scratch) const {
  reduced(from, to, out, stride, scratch);
  const auto convert = [&](const auto& distance_from) {
    for (std::size_t i = 0; i < from.size(); ++i) {
      std::transform(out + i * stride, out + i * stride + to.size(), out + i * stride, distance_from);
    }
  };
  if (from_.kind() == MetricKind::euclidean) {
    convert([](double squared) { return std::sqrt(squared); });
  } else if (from_.has_unit_coordinates()) {
    convert([&](double squared) { return from_.distance_from(squared); });
  }
}

void PairTiles::from_coordinates(RowRange from, RowRange to, double* out, std::size_t stride,
                                 Scratch& scratch) const {
  const std::size_t dims = from_.dims();
  scratch.from.resize(from.size() * dims);
  from_.write_coordinates(from, scratch.from.data());
  scratch.to.resize(kPanelRows * dims);
  scratch.panel.resize(kPanelRows * dims);
  for (std::size_t first = 0; first < to.size(); first += kPanelRows) {
    const std::size_t count = std::min(kPanelRows, to.size() - first);
    to_.write_coordinates({to.begin + first, to.begin + first + count}, scratch.to.data());
    pack_panel(scratch.to.data(), count, dims, scratch.panel.data());
    if (count == kPanelRows) {
      reduced_to_panel(from_, scratch.from.data(), from.size(), dims, scratch.panel.data(), out + first,
                       stride, rounding_);
      continue;
    }
    scratch.edge.resize(from.size() * kPanelRows);
    reduced_to_panel(from_, scratch.from.data(), from.size(), dims, scratch.panel.data(), scratch.edge.data(),
                     kPanelRows, rounding_);
    for (std::size_t i = 0; i < from.size(); ++i) {
      std::copy_n(scratch.edge.data() + i * kPanelRows, count, out + i * stride + first);
    }
  }
}

void PairTiles::from_matrix(RowRange from, RowRange to, double* out, std::size_t stride) const {
  for (std::size_t i = from.begin; i < from.end; ++i, out += stride) {
    if (from_.points().is_sparse()) {
      std::fill_n(out, to.size(), std::numeric_limits<double>::infinity());
      for_each_value(from_.points(), i, [&](std::size_t j, double value) {
        if (j >= to.begin && j < to.end) out[j - to.begin] = value;
      });
    } else {
      from_.points().visit([&](const auto& view) {
        for (std::size_t j = 0; j < to.size(); ++j) out[j] = view(i, to.begin + j);
      });
    }
  }
}

void PairTiles::from_function(RowRange from, RowRange to, double* out, std::size_t stride,
                              Scratch& scratch) const {
  scratch.edge.resize(from.size() * to.size());
  from_.metric().distances(from, to, scratch.edge.data());
  for (std::size_t i = 0; i < from.size(); ++i) {
    for (std::size_t j = 0; j < to.size(); ++j)
      out[i * stride + j] = checked_distance(scratch.edge[i * to.size() + j], from.begin + i, to.begin + j);
  }
}

void PairTiles::from_pair_function(RowRange from, RowRange to, double* out, std::size_t stride,
                                   Scratch& scratch) const {
  const std::size_t dims = from_.dims();
  scratch.from.resize(from.size() * dims);
  scratch.to.resize(dims);
  from_.write_coordinates(from, scratch.from.data());
  for (std::size_t j = to.begin; j < to.end; ++j) {
    to_.write_coordinates({j, j + 1}, scratch.to.data());
    for (std::size_t i = from.begin; i < from.end; ++i) {
      double& distance = out[(i - from.begin) * stride + j - to.begin];
      if (&from_ == &to_ && i >= to.begin && i <= j && j < from.end) {  // The tile has its mirror image.
        distance = i == j ? 0 : out[(j - from.begin) * stride + i - to.begin];
      } else {
        const double* row = scratch.from.data() + (i - from.begin) * dims;
        distance = checked_distance(from_.metric().between(row, scratch.to.data(), dims), i, j);
      }
    }
    team_.poll();
  }
}

void ScreenedTiles::assign(const simd::FramedRows& rows, std::size_t count, std::size_t cols,
                           const Frame& frame, Team* team) {
  const auto& kernels = simd::kernels<simd::ScreenKernels>();
  cols_ = cols;
  error_ = frame.error();
  panels_.resize(round_up(count, kernels.lanes) * (cols + simd::kPanelHeader));
  const auto pack = [&](std::size_t begin, std::size_t end, std::size_t) {
    for (; begin < end; begin += kernels.lanes) update(rows, count, begin);
  };
  if (team == nullptr) return pack(0, count, 0);
  team->for_blocks({count, round_up(rows_per_task(cols), kernels.lanes)}, pack);
}

void ScreenedTiles::update(const simd::FramedRows& rows, std::size_t count, std::size_t row) {
  const auto& kernels = simd::kernels<simd::ScreenKernels>();
  const std::size_t first = row - row % kernels.lanes;
  kernels.fine.pack_panel(rows_from(rows, first), std::min(kernels.lanes, count - first), cols_, error_,
                          panels_.data() + first * (cols_ + simd::kPanelHeader));
}

void ScreenedTiles::lower_bounds(const simd::FramedRows& rows, std::size_t count, RowRange to, float* out,
                                 std::size_t stride) const {
  const std::size_t lanes = simd::kernels<simd::ScreenKernels>().lanes;
  const simd::Panels panels{panels_.data() + to.begin * (cols_ + simd::kPanelHeader),
                            ceil_div(to.size(), lanes), cols_, error_};
  simd::kernels<simd::PairKernels>().screen(rows, count, panels, out, stride);
}

}  // namespace covey
