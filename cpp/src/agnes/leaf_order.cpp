// The optimal order of the leaves (Bar-Joseph, Gifford and Jaakkola 2001).
//
// For leaves u and w, length(u, w) is that of the shortest order of their lowest common subtree that starts
// at u and ends at w. Such an order leaves u's half at a leaf m on the other side of that half from u, and
// enters w's half at a leaf k likewise. With the leaves numbered in tree order every side is a run, so taking
// the minimum over m, and then over k, are two min-plus products of blocks.
#include "agnes/leaf_order.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "agnes/triangle.hpp"
#include "core/machine.hpp"
#include "simd/linkage_kernels.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kRowsPerTask = 32;
constexpr std::size_t kDepthBlock = 128;

class LeafOrder {
 public:
  LeafOrder(Matrix<double>& merges, Distances& distances, Team& team)
      : merges_(merges),
        size_(merges.rows + 1),
        team_(team),
        runs_(2 * size_ - 1),
        distances_(size_),
        lengths_(size_ * size_) {
    runs_.back() = {0, size_};
    for (std::size_t node = runs_.size() - 1; node >= size_; --node) {
      const std::size_t first = child(node, 0);
      const std::size_t middle =
          runs_[node].begin + (first < size_ ? 1 : static_cast<std::size_t>(merges_(first - size_, 3)));
      runs_[first] = {runs_[node].begin, middle};
      runs_[child(node, 1)] = {middle, runs_[node].end};
    }
    distances.for_each_run([&](std::size_t i, RowRange to, const double* reduced, std::size_t) {
      for (std::size_t j = to.begin; j < to.end; ++j) {
        distance(runs_[i].begin, runs_[j].begin) = distances.geometry().distance_from(reduced[j - to.begin]);
      }
    });
  }

  void run() {
    team_.begin_stage("leaf order", merges_.rows);
    for (std::size_t leaf = 0; leaf < size_; ++leaf) length(leaf, leaf) = 0;
    for (std::size_t node = size_; node < runs_.size(); ++node) fill_lengths(node);

    // A node's first and last leaf, which its parent sets.
    std::vector<std::array<std::size_t, 2>> ends(runs_.size());
    ends.back() = cheapest(runs_[child(runs_.size() - 1, 0)], runs_[child(runs_.size() - 1, 1)],
                           [&](std::size_t u, std::size_t w) { return length(u, w); });
    for (std::size_t node = runs_.size() - 1; node >= size_; --node) {
      const std::size_t u = ends[node][0];
      const std::size_t w = ends[node][1];
      if (u > w) std::swap(merges_(node - size_, 0), merges_(node - size_, 1));
      const auto [m, k] = cheapest(
          opposite(child(node, 0), u), opposite(child(node, 1), w),
          [&](std::size_t a, std::size_t b) { return length(u, a) + distance(a, b) + length(w, b); });
      ends[child(node, 0)] = {u, m};
      ends[child(node, 1)] = {k, w};
    }
  }

 private:
  using Sides = std::array<RowRange, 2>;

  std::size_t child(std::size_t node, std::size_t side) const {
    return static_cast<std::size_t>(merges_(node - size_, side));
  }
  double& distance(std::size_t a, std::size_t b) { return distances_.row(std::min(a, b))[std::max(a, b)]; }
  double& length(std::size_t u, std::size_t w) { return lengths_[u * size_ + w]; }

  // A leaf is its own other side.
  Sides sides_of(std::size_t node) const {
    return node < size_ ? Sides{runs_[node], runs_[node]}
                        : Sides{runs_[child(node, 0)], runs_[child(node, 1)]};
  }

  RowRange opposite(std::size_t node, std::size_t leaf) const {
    const Sides sides = sides_of(node);
    return sides[leaf < sides[0].end ? 1 : 0];
  }

  template <class Cost>
  std::array<std::size_t, 2> cheapest(RowRange first, RowRange second, const Cost& cost) {
    std::array<std::size_t, 2> best{};
    double least = kInfinity;
    for (std::size_t a = first.begin; a < first.end; ++a) {
      team_.poll();
      for (std::size_t b = second.begin; b < second.end; ++b) {
        if (const double value = cost(a, b); value < least) {
          least = value;
          best = {a, b};
        }
      }
    }
    return best;
  }

  // For each leaf u of `node` and each column j, writes the least of length(u, m) + from(m, j).
  void extend(std::size_t node, const double* from, double* out, std::size_t width) {
    const auto min_plus = simd::kernels<simd::LinkageKernels>().min_plus;
    const Sides sides = sides_of(node);
    const std::size_t first = runs_[node].begin;
    for (std::size_t side = 0; side < (node < size_ ? 1 : 2); ++side) {
      const RowRange inner = sides[1 - side];
      const std::size_t rows = std::max(kRowsPerTask, rows_per_task(width * inner.size()));
      team_.for_blocks({sides[side].size(), rows}, [&](std::size_t begin, std::size_t end, std::size_t) {
        const std::size_t u = sides[side].begin + begin;
        double* own = out + (u - first) * width;
        std::fill_n(own, (end - begin) * width, kInfinity);
        for (std::size_t m = inner.begin; m < inner.end; m += kDepthBlock) {
          min_plus({&length(u, m), size_, from + (m - first) * width, width, own, width, end - begin,
                    std::min(kDepthBlock, inner.end - m), width});
          team_.poll();
        }
      });
    }
  }

  void fill_lengths(std::size_t node) {
    const RowRange left = runs_[child(node, 0)];
    const RowRange right = runs_[child(node, 1)];
    from_.resize(left.size() * right.size());
    to_.resize(from_.size());
    const auto for_each_pair = [&](const auto& body) {
      for (std::size_t i = 0; i < left.size(); ++i) {
        if (i % 64 == 0) team_.poll();
        for (std::size_t j = 0; j < right.size(); ++j) body(i, j);
      }
    };
    for_each_pair([&](std::size_t m, std::size_t k) {
      from_[m * right.size() + k] = distance(left.begin + m, right.begin + k);
    });
    extend(child(node, 0), from_.data(), to_.data(), right.size());
    for_each_pair(
        [&](std::size_t u, std::size_t k) { from_[k * left.size() + u] = to_[u * right.size() + k]; });
    extend(child(node, 1), from_.data(), to_.data(), left.size());
    for_each_pair([&](std::size_t u, std::size_t w) {
      length(left.begin + u, right.begin + w) = length(right.begin + w, left.begin + u) =
          to_[w * left.size() + u];
    });
    team_.advance();
  }

  Matrix<double>& merges_;
  std::size_t size_;
  Team& team_;
  std::vector<RowRange> runs_;  // the leaves of each node, as numbered in tree order
  Triangle distances_;
  Buffer<double> lengths_;
  Buffer<double> from_;
  Buffer<double> to_;
};

}  // namespace

void require_room_to_order(std::size_t leaves) {
  require_memory(16 * static_cast<double>(leaves) * static_cast<double>(leaves),
                 "The optimal ordering of " + std::to_string(leaves) + " leaves",
                 "Leave optimal_ordering off.");
}

void order_leaves(Matrix<double>& linkage_matrix, Distances& distances, Team& team) {
  if (linkage_matrix.rows > 1) LeafOrder(linkage_matrix, distances, team).run();
}

}  // namespace covey::hierarchy
