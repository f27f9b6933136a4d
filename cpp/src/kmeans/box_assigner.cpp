// The filtering algorithm (Kanungo et al. 2002). Candidate centres travel down a KD-tree of the rows, and
// each box drops those that another centre beats everywhere in it. A box left with the one centre that it
// already had is skipped whole, so a round costs time only along the borders between clusters.
#include <algorithm>
#include <numeric>
#include <utility>

#include "core/buffer.hpp"
#include "core/polling.hpp"
#include "kmeans/assigner.hpp"
#include "search/box_filter.hpp"
#include "search/flat_tree.hpp"

namespace covey {
namespace {

constexpr std::int32_t kMixed = -1;

template <class T, std::size_t Cols>
class BoxAssigner final : public Assigner {
 public:
  BoxAssigner(const FlatTree<T>& tree, const Weights& weights, const Matrix<double>& centers, Team& team)
      : tree_(tree),
        weights_(weights),
        centers_(centers),
        team_(team),
        owners_(tree.nodes(), kMixed),
        scratches_(team.size()) {
    grow_polling(placed_labels_, tree.leaves() * kLeafRows, -1, team);
    list_subtrees(tree.root(), std::clamp<std::size_t>(tree.leaves() / 8, 128, 512), subtrees_);
  }

  void assign(ClusterTotals* totals) override {
    summaries_.gather(
        subtrees_.size(), totals, team_, [&](std::size_t task, ClusterTotals* changes, std::size_t worker) {
          Scratch& scratch = scratches_[worker];
          const std::size_t rows = subtrees_[task].leaves * kLeafRows;
          scratch.candidates.resize(kMaxTreeDepth * centers_.rows);
          std::iota(scratch.candidates.data(), scratch.candidates.data() + centers_.rows, 0);
          scratch.moved_rows.resize(rows * Cols);
          scratch.moved_weights.resize(weights_.are_given() ? rows : 0);
          Walk walk{scratch,
                    scratch.moves.start(rows, weights_.are_given() ? scratch.moved_weights.data() : nullptr)};
          descend(subtrees_[task], scratch.candidates.data(), centers_.rows, walk);
          if (changes != nullptr)
            changes->move_rows(simd::pick_all(MatrixView<T>{scratch.moved_rows.data(), rows, Cols}),
                               walk.moves);
        });
  }

  void centers_moved(const std::vector<double>&) override {}

  std::vector<std::int32_t>& labels() override {
    if (labels_.empty()) labels_ = result_vector<std::int32_t>(tree_.rows(), team_);
    team_.for_blocks({tree_.rows(), rows_per_task(4)}, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t position = begin; position < end; ++position)
        labels_[tree_.order()[position]] = placed_labels_[position];
    });
    return labels_;
  }

 private:
  struct Scratch {
    Buffer<std::int32_t> candidates;  // a stack of lists, one for each level
    Buffer<T> moved_rows;
    Buffer<double> moved_weights;
    Moves moves;
  };
  struct Walk {
    Scratch& scratch;
    Moves::Writer moves;
  };

  void descend(TreeNode node, std::int32_t* candidates, std::size_t count, Walk& walk) {
    // Filtering for one leaf would cost more than trying a few centres on its rows.
    if (count > (node.is_leaf() ? 4 : 1)) {
      std::int32_t* kept = candidates + count;
      count = filter_for_box<Cols>(tree_.lower(node), tree_.upper(node), centers_.values.data(), candidates,
                                   count, kept);
      candidates = kept;
    }
    if (count > 256) team_.poll();
    const std::int32_t owner = count == 1 ? candidates[0] : kMixed;
    if (std::exchange(owners_[node.id], owner) == owner && owner != kMixed) return;
    if (node.is_leaf()) return relabel(node, candidates, count, walk);
    descend(node.left(), candidates, count, walk);
    descend(node.right(), candidates, count, walk);
  }

  void relabel(TreeNode leaf, const std::int32_t* candidates, std::size_t count, Walk& walk) {
    const std::size_t begin = tree_.begin(leaf);
    const T* panel = tree_.panel(leaf.first_leaf);
    std::int32_t* labels = placed_labels_.data() + begin;
    std::int32_t found[kLeafRows];
    std::uint32_t lanes[kLeafRows + 8];
    const std::size_t changed =
        kernels_.label_leaf(panel, Cols, centers_.values.data(), candidates, count, labels, found, lanes);
    for (std::size_t i = 0; i < changed; ++i) {
      const std::size_t lane = lanes[i];
      const std::int32_t from = std::exchange(labels[lane], found[lane]);
      if (begin + lane >= tree_.rows()) continue;
      const auto copy = static_cast<std::uint32_t>(walk.moves.count);
      for (std::size_t j = 0; j < Cols; ++j)
        walk.scratch.moved_rows[copy * Cols + j] = panel[j * kLeafRows + lane];
      if (weights_.are_given()) walk.scratch.moved_weights[copy] = weights_[tree_.order()[begin + lane]];
      walk.moves.add(copy, from, found[lane]);
    }
  }

  const simd::LeafLabelKernels<T>& kernels_ = simd::kernels<simd::LeafLabelKernels<T>>();
  const FlatTree<T>& tree_;
  const Weights& weights_;
  const Matrix<double>& centers_;
  Team& team_;
  std::vector<TreeNode> subtrees_;      // the tasks, which follow from the tree alone
  Buffer<std::int32_t> owners_;         // for each node: the centre of all its rows, or kMixed
  Buffer<std::int32_t> placed_labels_;  // in the tree's order
  std::vector<std::int32_t> labels_;
  PerWorker<Scratch> scratches_;
  BlockSummaries summaries_;
};

}  // namespace

template <class T>
std::unique_ptr<Assigner> box_assigner(const FlatTree<T>& tree, const Weights& weights,
                                       const Matrix<double>& centers, Team& team) {
  static_assert(kMostBoxColumns == 3 && kLeafRows == simd::kLabelledLeafRows);
  if (tree.cols() == 1) return std::make_unique<BoxAssigner<T, 1>>(tree, weights, centers, team);
  if (tree.cols() == 2) return std::make_unique<BoxAssigner<T, 2>>(tree, weights, centers, team);
  return std::make_unique<BoxAssigner<T, 3>>(tree, weights, centers, team);
}

template std::unique_ptr<Assigner> box_assigner(const FlatTree<float>&, const Weights&, const Matrix<double>&,
                                                Team&);
template std::unique_ptr<Assigner> box_assigner(const FlatTree<double>&, const Weights&,
                                                const Matrix<double>&, Team&);

}  // namespace covey
