// DBSCAN on given distances. A row's neighbours are those that its own row of the matrix lists, which need
// not list it in turn: a k-nearest graph is like that. So clusters grow from their leaders one at a time, as
// in scikit-learn. Union-find would treat each edge as going both ways.
#include <cmath>
#include <limits>
#include <vector>

#include "core/rows.hpp"
#include "dbscan/passes.hpp"
#include "simd/select_kernels.hpp"

namespace covey::density {
namespace {

// A dense matrix is read once, in parallel, into one bit an entry.
class DenseGraph {
 public:
  DenseGraph(const DataView& distances, double eps, Team& team)
      : words_(ceil_div(distances.cols(), 32)), bits_(distances.rows() * words_) {
    with_value_type(distances, [&](auto zero) {
      using T = decltype(zero);
      T limit = static_cast<T>(std::min<double>(eps, std::numeric_limits<T>::max()));
      if (limit > eps) limit = std::nextafter(limit, zero);
      PerWorker<Buffer<T>> copies(team.size());
      const Blocks blocks{distances.rows(), round_up(rows_per_task(distances.cols()), 16)};
      team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
        const MatrixView<T> rows = contiguous_rows(distances, begin, end, copies[worker]);
        for (std::size_t i = 0; i < rows.rows; ++i) {
          simd::kernels<simd::LimitKernels<T>>().at_most(rows.row(i), rows.cols, limit, nullptr,
                                                         &bits_[(begin + i) * words_]);
        }
      });
    });
  }

  // Calls `body(word, mask)` for the neighbours among each 32 rows.
  template <class Body>
  void for_neighbours(std::size_t row, const Body& body) const {
    for (std::size_t word = 0; word < words_; ++word) body(word, bits_[row * words_ + word]);
  }

 private:
  std::size_t words_;
  Buffer<Mask> bits_;
};

template <class View>
struct SparseGraph {
  View view;
  double eps;

  template <class Body>
  void for_neighbours(std::size_t row, const Body& body) const {
    bool lists_itself = false;
    for (auto at = view.row_starts[row]; at < view.row_starts[row + 1]; ++at) {
      const auto column = static_cast<std::size_t>(view.columns[at]);
      lists_itself |= column == row;
      body(column / 32, Mask{view.values[at] <= eps} << column % 32);
    }
    if (!lists_itself) body(row / 32, 1U << row % 32);
  }
};

template <class Graph>
Buffer<std::uint32_t> grow_clusters(const Graph& graph, std::size_t rows, const Weights& weights,
                                    std::size_t min_samples, Team& team) {
  std::vector<char> is_core(rows);
  const Quota quota(min_samples);
  const std::int64_t needed = quota.needed();
  team.for_blocks({rows, 256}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t row = begin; row < end; ++row) {
      std::int64_t total = 0;
      graph.for_neighbours(row, [&](std::size_t word, Mask mask) {
        for_each_bit(total < needed ? mask : 0,
                     [&](std::uint32_t bit) { total += quota.units(weights[32 * word + bit]); });
      });
      is_core[row] = static_cast<char>(total >= needed && weights[row] > 0);
    }
  });

  Buffer<std::uint32_t> leaders(rows, kNoLeader);
  std::vector<Mask> taken(ceil_div(rows, 32));
  std::vector<std::uint32_t> stack;
  std::size_t steps = 0;
  for (std::uint32_t leader = 0; leader < rows; ++leader) {
    if (is_core[leader] == 0 || leaders[leader] != kNoLeader) continue;
    const auto take = [&](std::size_t word, Mask mask) {
      for_each_bit(mask & ~taken[word], [&](std::uint32_t bit) {
        const auto row = static_cast<std::uint32_t>(32 * word + bit);
        leaders[row] = is_core[row] != 0 ? leader : leader | kNotCore;
        if (is_core[row] != 0) stack.push_back(row);
      });
      taken[word] |= mask;
    };
    take(leader / 32, 1U << leader % 32);
    while (!stack.empty()) {
      const std::uint32_t row = stack.back();
      stack.pop_back();
      graph.for_neighbours(row, take);
      if (++steps % 256 == 0) team.poll();
    }
  }
  return leaders;
}

}  // namespace

Buffer<std::uint32_t> precomputed_leaders(const DataView& distances, double eps, const Weights& weights,
                                          std::size_t min_samples, Team& team) {
  const auto grow = [&](const auto& graph) {
    return grow_clusters(graph, distances.rows(), weights, min_samples, team);
  };
  if (!distances.is_sparse()) return grow(DenseGraph(distances, eps, team));
  return distances.visit_sparse([&](auto view) { return grow(SparseGraph<decltype(view)>{view, eps}); });
}

}  // namespace covey::density
