#include "search/tree_order.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "search/tree_splitter.hpp"

namespace covey {
namespace {

// A node with more rows is split by the whole team.
constexpr std::size_t kSharedRows = std::size_t{1} << 18;
// A subtree whose rows fit in this is copied out and finished in the cache.
constexpr std::size_t kCachedBytes = std::size_t{1} << 20;

template <class T>
class Orderer {
 public:
  Orderer(const DataView& points, std::size_t leaf_rows, Team& team, const double* origin,
          const SubtreeVisitor<T>& visit)
      : points_(points),
        leaf_rows_(leaf_rows),
        team_(team),
        origin_(points.cols()),
        visit_(visit),
        order_(points.rows()),
        workers_(team.size(), Worker(leaf_rows)) {
    if (origin != nullptr) std::copy_n(origin, points.cols(), origin_.begin());
  }

  Buffer<std::uint32_t> run() {
    const std::size_t rows = points_.rows();
    team_.for_blocks({rows, rows_per_task(1)}, [&](std::size_t begin, std::size_t end, std::size_t) {
      std::iota(order_.data() + begin, order_.data() + end, static_cast<std::uint32_t>(begin));
    });
    const std::size_t cached_rows =
        std::min(kCachedBytes / (sizeof(T) * points_.cols()), std::max<std::size_t>(rows / 4, 2048));
    std::vector<TreeNode> pending{{0, 0, static_cast<std::uint32_t>(ceil_div(rows, leaf_rows_))}};
    while (!pending.empty()) {
      const std::vector<TreeNode> small = split_large(pending);
      team_.for_each(small.size(), [&](std::size_t task, std::size_t worker) {
        const TreeNode node = small[task];
        if (node.is_leaf() || count(node) <= cached_rows) return finish(node, workers_[worker]);
        split(node, workers_[worker], workers_[worker].unfinished, nullptr);
      });
      for (std::size_t worker = 0; worker < workers_.size(); ++worker) {
        std::vector<TreeNode>& parts = workers_[worker].unfinished;
        pending.insert(pending.end(), parts.begin(), parts.end());
        parts.clear();
      }
    }
    return std::move(order_);
  }

 private:
  struct Worker {
    explicit Worker(std::size_t leaf_rows) : splitter(leaf_rows) {}

    TreeSplitter splitter;
    std::vector<TreeNode> unfinished;
    std::vector<TreeNode> stack;
    Buffer<T> rows;
    Buffer<std::uint32_t> local_order;
  };

  std::size_t begin(TreeNode node) const { return node.first_leaf * leaf_rows_; }
  std::size_t count(TreeNode node) const {
    return std::min(node.leaves * leaf_rows_, points_.rows() - begin(node));
  }

  // Empties `pending`, and returns nodes that are small enough for one thread each.
  std::vector<TreeNode> split_large(std::vector<TreeNode>& pending) {
    std::vector<TreeNode> small;
    while (!pending.empty()) {
      const TreeNode node = pending.back();
      pending.pop_back();
      if (count(node) > kSharedRows) {
        split(node, workers_[0], pending, &team_);
      } else {
        small.push_back(node);
      }
    }
    return small;
  }

  void split(TreeNode node, Worker& worker, std::vector<TreeNode>& parts, Team* team) {
    points_.visit([&](const auto& view) {
      worker.splitter.split(view, node, order_.data() + begin(node), count(node), parts, team);
    });
  }

  template <std::size_t Cols, class View>
  void gather(const View& view, const std::uint32_t* order, std::size_t rows, T* __restrict out) const {
    const std::size_t cols = Cols != 0 ? Cols : view.cols;
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < cols; ++j)
        out[i * cols + j] = static_cast<T>(view(order[i], j) - origin_[j]);
    }
  }

  void finish(TreeNode top, Worker& worker) {
    std::uint32_t* order = order_.data() + begin(top);
    worker.rows.resize(count(top) * points_.cols());
    const MatrixView<T> rows{worker.rows.data(), count(top), points_.cols()};
    points_.visit([&](const auto& view) {
      // With the loop over columns unrolled, twice as many cache misses are in flight.
      if (rows.cols == 2) return gather<2>(view, order, rows.rows, worker.rows.data());
      if (rows.cols == 3) return gather<3>(view, order, rows.rows, worker.rows.data());
      gather<0>(view, order, rows.rows, worker.rows.data());
    });
    worker.local_order.resize(rows.rows);
    std::uint32_t* local = worker.local_order.data();
    std::iota(local, local + rows.rows, 0);
    worker.stack.assign(1, top);
    while (!worker.stack.empty()) {
      const TreeNode node = worker.stack.back();
      worker.stack.pop_back();
      if (!node.is_leaf())
        worker.splitter.split(rows, node, local + (begin(node) - begin(top)), count(node), worker.stack);
    }
    if (visit_) visit_(top, rows, local);
    for (std::size_t i = 0; i < rows.rows; ++i) local[i] = order[local[i]];
    std::copy_n(local, rows.rows, order);
  }

  const DataView& points_;
  std::size_t leaf_rows_;
  Team& team_;
  std::vector<double> origin_;
  const SubtreeVisitor<T>& visit_;
  Buffer<std::uint32_t> order_;
  PerWorker<Worker> workers_;
};

}  // namespace

template <class T>
Buffer<std::uint32_t> tree_order(const DataView& points, std::size_t leaf_rows, Team& team,
                                 const double* origin, const SubtreeVisitor<T>& visit) {
  return Orderer<T>(points, leaf_rows, team, origin, visit).run();
}

template Buffer<std::uint32_t> tree_order(const DataView&, std::size_t, Team&, const double*,
                                          const SubtreeVisitor<float>&);
template Buffer<std::uint32_t> tree_order(const DataView&, std::size_t, Team&, const double*,
                                          const SubtreeVisitor<double>&);

}  // namespace covey
