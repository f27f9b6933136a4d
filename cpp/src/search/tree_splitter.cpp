#include "search/tree_splitter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace covey {
namespace {

constexpr std::size_t kMostBuckets = 512;
constexpr std::size_t kMostSamples = 64;
constexpr std::size_t kBlockRows = std::size_t{1} << 16;
// A cut may fall anywhere among this few rows of one bucket.
constexpr std::size_t kTolerated = 6;
// How many levels are planned ahead, and the most that one pass takes.
constexpr int kHorizon = 8;
constexpr int kMostLevels = 5;
constexpr int kMostTieBreaks = 32;

std::size_t sample_size(std::size_t count) { return std::clamp<std::size_t>(count / 16, 16, kMostSamples); }

// Buckets of equal width, with the tails in the outer two. For a scale of 0: below, at and above `low`.
struct Bucketing {
  double low;
  double scale;
  std::size_t count;

  template <class T>
  void assign(const MatrixView<T>& column, const std::uint32_t* order, std::size_t rows,
              std::uint16_t* out) const {
    constexpr std::size_t kBatch = 256;
    std::array<float, kBatch> places;
    const auto last = static_cast<float>(count - 1);
    for (std::size_t first = 0; first < rows; first += kBatch) {
      const std::size_t size = std::min(kBatch, rows - first);
      const std::uint32_t* batch = order + first;
      if (scale == 0) {
        for (std::size_t i = 0; i < size; ++i) {
          const double value = *column.row(batch[i]);
          out[first + i] = static_cast<std::uint16_t>((value >= low ? 1 : 0) + (value > low ? 1 : 0));
        }
        continue;
      }
      // Two loops: the first keeps many cache misses in flight, and the second vectorises.
      for (std::size_t i = 0; i < size; ++i)
        places[i] = static_cast<float>((*column.row(batch[i]) - low) * scale);
      for (std::size_t i = 0; i < size; ++i) places[i] = places[i] > 0 ? places[i] : 0;
      for (std::size_t i = 0; i < size; ++i) places[i] = places[i] < last ? places[i] : last;
      for (std::size_t i = 0; i < size; ++i)
        out[first + i] = static_cast<std::uint16_t>(static_cast<std::int32_t>(places[i]));
    }
  }
};

template <class T>
Bucketing fit_buckets(const MatrixView<T>& column, const std::uint32_t* order, std::size_t rows) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (std::size_t i = 0; i < sample_size(rows); ++i) {
    const double value = *column.row(order[sample_place(i, rows)]);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (high - low < 1e-300) return {low, 0, 3};
  const std::size_t count = std::clamp<std::size_t>(rows, 16, kMostBuckets);
  const double margin = (high - low) / 8;
  return {low - margin, static_cast<double>(count) / (high - low + 2 * margin), count};
}

}  // namespace

template <class T>
std::size_t TreeSplitter::choose_column(const MatrixView<T>& points, TreeNode node,
                                        const std::uint32_t* order, std::size_t count, int& levels) {
  // A spread is the length of a walk through the sample, without the two longest steps: those to and from an
  // outlier. A trace of them remains, for a column in which nothing else varies.
  const std::size_t cols = points.cols;
  spreads_.assign(3 * cols, 0.0);
  double* __restrict spreads = spreads_.data();
  double* __restrict longest = spreads + cols;
  double* __restrict second = longest + cols;
  std::uint32_t previous = order[0];
  for (std::size_t i = 0; i < sample_size(count); ++i) {
    const std::uint32_t row = order[sample_place(i, count)];
    for (std::size_t j = 0; j < cols; ++j) {
      const double step = std::abs(double{points(row, j)} - points(previous, j));
      const double shorter = step < longest[j] ? step : longest[j];
      longest[j] = step > longest[j] ? step : longest[j];
      spreads[j] += shorter < second[j] ? shorter : second[j];
      second[j] = shorter > second[j] ? shorter : second[j];
    }
    previous = row;
  }
  for (std::size_t j = 0; j < cols; ++j) spreads[j] += longest[j] * 1e-150;
  const auto widest = [&] {
    return static_cast<std::size_t>(std::max_element(spreads, spreads + cols) - spreads);
  };
  const std::size_t column = widest();
  levels = 0;
  for (int level = 0; level < kHorizon && (std::uint32_t{1} << level) < node.leaves; ++level) {
    const std::size_t next = widest();
    spreads[next] /= 2;
    if (next == column) levels = std::min(levels + 1, kMostLevels);
  }
  return column;
}

template <class T>
void TreeSplitter::sort_run(const MatrixView<T>& column, std::uint32_t* order, Run run, Team* team) {
  const std::size_t rows = run.end - run.begin;
  order += run.begin;
  const Bucketing bucketing = fit_buckets(column, order, rows);
  const std::size_t width = bucketing.count;
  const Blocks blocks{rows, team != nullptr ? kBlockRows : rows};
  const auto for_blocks = [&](const auto& body) {
    if (blocks.number() == 1) return body(0, rows, counts_.data());
    team->for_each(blocks.number(), [&](std::size_t block, std::size_t) {
      body(blocks.begin(block), blocks.end(block), counts_.data() + block * width);
    });
  };
  if (buckets_.size() < rows) {
    buckets_ = Buffer<std::uint16_t>(rows);
    moved_ = Buffer<std::uint32_t>(rows);
  }
  counts_.resize(blocks.number() * width);
  std::uint16_t* buckets = buckets_.data();
  std::uint32_t* moved = moved_.data();
  for_blocks([&](std::size_t begin, std::size_t end, std::uint32_t* counts) {
    bucketing.assign(column, order + begin, end - begin, buckets + begin);
    std::copy(order + begin, order + end, moved + begin);
    std::fill_n(counts, width, 0);
    for (std::size_t i = begin; i < end; ++i) ++counts[buckets[i]];
  });
  std::uint32_t total = 0;
  if (blocks.number() == 1) {
    for (std::uint32_t& count : counts_) total += std::exchange(count, total);
  } else {
    for (std::size_t bucket = 0; bucket < width; ++bucket) {
      for (std::size_t at = bucket; at < counts_.size(); at += width)
        total += std::exchange(counts_[at], total);
    }
  }
  for_blocks([&](std::size_t begin, std::size_t end, std::uint32_t* next) {
    for (std::size_t i = begin; i < end; ++i) order[next[buckets[i]]++] = moved[i];
  });

  const std::uint32_t* ends = counts_.data() + counts_.size() - width;
  std::size_t done = 0;
  for (auto cut = std::upper_bound(cuts_.begin(), cuts_.end(), run.begin);
       cut != cuts_.end() && *cut < run.end; ++cut) {
    const std::size_t place = *cut - run.begin;
    std::size_t bucket = 0;  // the first that ends beyond the cut, found without a branch
    for (std::size_t span = width; span > 1; span -= span / 2)
      bucket += ends[bucket + span / 2 - 1] <= place ? span / 2 : 0;
    const std::size_t begin = bucket > 0 ? ends[bucket - 1] : 0;
    const std::size_t size = ends[bucket] - begin;
    const bool is_constant = bucketing.scale == 0 && bucket == 1;
    if (size <= kTolerated || begin == place || begin < done) continue;
    if (size == rows && (run.is_first || !is_constant)) continue;
    if (is_constant && (size <= leaf_rows_ || run.tie_breaks == kMostTieBreaks)) continue;
    done = ends[bucket];
    unsorted_.push_back(
        {run.begin + begin, run.begin + done, run.column, run.tie_breaks, is_constant, false});
  }
}

template <class T>
void TreeSplitter::split(const MatrixView<T>& points, TreeNode node, std::uint32_t* order, std::size_t count,
                         std::vector<TreeNode>& parts, Team* team) {
  int levels = 0;
  const std::size_t j = choose_column(points, node, order, count, levels);
  const std::size_t first = parts.size();
  list_subtrees(node, node.left().leaves >> (levels - 1), parts);
  cuts_.clear();
  for (std::size_t i = first + 1; i < parts.size(); ++i)
    cuts_.push_back((parts[i].first_leaf - node.first_leaf) * leaf_rows_);
  unsorted_.assign(1, {0, count, j, 0, false, true});
  while (!unsorted_.empty()) {
    Run run = unsorted_.back();
    unsorted_.pop_back();
    if (run.is_tied) {
      const std::size_t next = choose_column(points, node, order + run.begin, run.end - run.begin, levels);
      run = {run.begin, run.end, next, run.tie_breaks + 1, false, true};
    }
    const T* values = points.data + static_cast<std::ptrdiff_t>(run.column) * points.col_stride;
    sort_run(MatrixView<T>{values, points.rows, 1, points.row_stride}, order, run, team);
  }
}

template void TreeSplitter::split(const MatrixView<float>&, TreeNode, std::uint32_t*, std::size_t,
                                  std::vector<TreeNode>&, Team*);
template void TreeSplitter::split(const MatrixView<double>&, TreeNode, std::uint32_t*, std::size_t,
                                  std::vector<TreeNode>&, Team*);

}  // namespace covey
