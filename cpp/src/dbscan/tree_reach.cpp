#include "dbscan/tree_reach.hpp"

#include <array>
#include <cmath>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "dbscan/layout.hpp"
#include "dbscan/sieve.hpp"
#include "simd/measure_kernels.hpp"

namespace covey::density {
namespace {

// In more, the box of a leaf or two rules out too few rows to repay the test.
constexpr std::size_t kMostBoxedColumns = 64;

template <class T>
class TypedReach final : public TreeReach {
 public:
  TypedReach(Placement placed, Layout<T> layout, double eps, Team& team)
      : TreeReach(layout.tree.rows(), layout.tree.cols() * (layout.shell.norm == Norm::lp ? 16 : 1)),
        located_(std::move(placed.located)),
        is_rounded_(placed.is_rounded),
        tree_(std::move(layout.tree)),
        origin_(std::move(layout.origin)),
        projection_(std::move(layout.projection)),
        judge_(eps, projection_ ? std::optional(placed.shell) : std::nullopt, std::move(placed.stretch)),
        norm_(layout.shell.norm),
        kernels_(kernels_for(norm_)),
        ball_(ball_for(layout.shell)),
        query_ball_(ball_for(layout.query_shell)) {
    const Space& space = located_.space();
    if (std::is_same_v<T, double> && space.has_norm() && !space.has_unit_coordinates() &&
        space.norm() == norm_ && norm_ != Norm::lp) {
      ball_.inner = ball_.outer = static_cast<T>(space.reduced_from(eps));  // The kernels are the reference.
      query_ball_ = ball_;
    }
    if (projection_) {
      located_.make_rows_contiguous(team);
    } else {
      located_.release();
    }
    pack_boxes(team);
    if constexpr (std::is_same_v<T, float>) sieve_ = Sieve::of(tree_, layout.shell, team);
  }

  const std::uint32_t* order() const override { return tree_.order().data(); }
  bool is_lazy() const override { return true; }

  bool may_touch(TreeNode a, TreeNode b) const override {
    if (a.leaves + b.leaves <= kBlockLeaves) return true;  // Comparing the leaves' boxes is as quick.
    if (norm_ == Norm::lp) return may_touch_by_kernel(a, b);
    return reduced_length(norm_, 0, ball_.cols, [&](std::size_t j) {
             return std::max({double{tree_.lower(a)[j]} - tree_.upper(b)[j],
                              double{tree_.lower(b)[j]} - tree_.upper(a)[j], 0.0});
           }) <= ball_.outer;
  }

  void compare_blocks(TreeNode from, TreeNode to, LeafPairs& out, Worker&) override {
    out = {};
    if (box_panels_.empty()) {
      out.near.fill(low_bits(to.leaves));
      return;
    }
    kernels_.compare_boxes(ball_, box_panel(from) + from.first_leaf % kBlockLeaves, from.leaves,
                           box_panel(to), out.near.data(), out.whole.data());
    for (std::uint32_t i = 0; i < from.leaves; ++i) {
      out.near[i] = out.near[i] >> to.first_leaf % kBlockLeaves & low_bits(to.leaves);
      out.whole[i] = out.whole[i] >> to.first_leaf % kBlockLeaves & low_bits(to.leaves);
      out.near[i] |= Mask{from.id == to.id} << i;  // A row reaches itself, whatever the metric says.
    }
  }

  Tile tile(std::uint32_t from, Mask rows, std::uint32_t to, Worker& worker) override {
    const Panel panel{ball_, located_, order() + position_of(from, 0), tree_.panel(from),
                      sieve_ ? sieve_->panel(from) : nullptr};
    scan(panel, rows, to, worker);
    return {from, to, worker.scan.rows, worker.scan.masks};
  }

  void lower_to_neighbours(const Space& queries, const std::uint32_t* by_position,
                           const std::uint32_t* by_node, std::uint32_t* least, Team& team) const override {
    Located located(queries, is_rounded_, judge_.stretch(), team);
    Buffer<float> projected;
    DataView points = located.coordinates();
    if (projection_) {
      projected.resize(queries.rows() * ball_.cols);
      projection_->apply(points, projected.data(), team);
      points = MatrixView<float>{projected.data(), queries.rows(), ball_.cols};
      located.make_rows_contiguous(team);
    }
    const Buffer<std::uint32_t> rows = query_order(points, team);
    const simd::Ball<T>& ball = points.is_float32() ? ball_ : query_ball_;
    PerWorker<Buffer<T>> panels(team.size());
    team.for_blocks(
        {queries.rows(), 4 * kLeafRows}, [&](std::size_t begin, std::size_t end, std::size_t number) {
          Worker worker{&team, number, {}};
          panels[number].resize(kLeafRows * ball_.cols);
          Buffer<std::int32_t> coarse(sieve_ ? sieve_->panel_size() : 0);
          for (std::size_t first = begin; first < end; first += kLeafRows) {
            const Panel panel{ball, located, rows.data() + first, panels[number].data(), coarse.data()};
            const std::size_t count = std::min(kLeafRows, end - first);
            gather_panel(points, panel.rows, count, origin_.data(), panels[number].data());
            if constexpr (std::is_same_v<T, float>) {
              if (sieve_) sieve_->coarsen(panel.values, coarse.data());
            }
            descend({panel, by_position, by_node, least, worker}, tree_.root(), low_bits(count));
          }
        });
  }

 private:
  // Up to 32 rows to find neighbours for: a leaf, or some queries.
  struct Panel {
    const simd::Ball<T>& ball;
    const Located& located;
    const std::uint32_t* rows;
    const T* values;
    const std::int32_t* coarse;  // for the sieve, if there is one
  };

  // Queries that go down the tree together.
  struct Packet : Panel {
    const std::uint32_t* by_position;
    const std::uint32_t* by_node;
    std::uint32_t* least;
    Worker& worker;
  };

  static const typename simd::ReachKernels<T>::ForNorm& kernels_for(Norm norm) {
    if constexpr (std::is_same_v<T, double>) {
      if (norm == Norm::lp) return simd::kernels<simd::MeasureKernels>().reach;
    }
    return simd::kernels<simd::ReachKernels<T>>().by_norm[static_cast<int>(norm)];
  }

  bool may_touch_by_kernel(TreeNode a, TreeNode b) const {
    Buffer<T> boxes(2 * ball_.cols * kBlockLeaves);  // a panel that is all `b`, with `a` in lane 0
    for (std::size_t j = 0; j < 2 * ball_.cols; ++j) {
      std::fill_n(&boxes[j * kBlockLeaves], kBlockLeaves, tree_.lower(b)[j]);
      boxes[j * kBlockLeaves] = tree_.lower(a)[j];
    }
    Mask near = 0;
    Mask whole = 0;
    kernels_.compare_boxes(ball_, boxes.data(), 1, boxes.data(), &near, &whole);
    return has_bit(near, 1);
  }

  simd::Ball<T> ball_for(const Shell& shell) const {
    return {tree_.cols(), static_cast<T>(shell.reduced_inner()), static_cast<T>(shell.reduced_outer()),
            (judge_.stretch() ? Geometry(judge_.stretch()->metric()).gauge(tree_.cols())
                              : located_.space().gauge(tree_.cols()))};
  }

  void descend(const Packet& packet, TreeNode node, Mask lanes) const {
    if (node.leaves > (ball_.cols > kMostBoxedColumns ? 4 : 1))
      lanes &= kernels_.near_box(packet.ball, packet.values, tree_.lower(node));
    for_each_bit(lanes, [&](std::uint32_t lane) {
      lanes ^= Mask{packet.least[packet.rows[lane]] <= packet.by_node[node.id]} << lane;
    });
    if (lanes == 0) return;
    if (!node.is_leaf()) {
      if (node.leaves == kBlockLeaves) packet.worker.team->poll();
      descend(packet, node.left(), lanes);
      return descend(packet, node.right(), lanes);
    }
    scan(packet, lanes, node.first_leaf, packet.worker);
    Tile{0, 0, packet.worker.scan.rows, packet.worker.scan.masks}.for_each_row(
        [&](std::uint32_t lane, Mask found) {
          std::uint32_t& least = packet.least[packet.rows[lane]];
          for_each_bit(found, [&](std::uint32_t other) {
            least = std::min(least, packet.by_position[position_of(node.first_leaf, other)]);
          });
        });
  }

  void scan(const Panel& from, Mask rows, std::uint32_t to, Worker& worker) const {
    if (ball_.cols > (norm_ == Norm::lp ? 16 : 512)) worker.team->poll();
    const T* box = ball_.cols <= kMostBoxedColumns ? tree_.lower({leaf_ids_[to], to, 1}) : nullptr;
    if constexpr (std::is_same_v<T, float>) {
      if (sieve_) {
        if (box != nullptr) rows &= kernels_.near_box(from.ball, from.values, box);
        sieve_->scan(from.ball, from.coarse, rows, to, lanes(to), worker.scan);
        if (worker.scan.has_doubts) rescan_doubted(from, to, worker);
        return;
      }
    }
    scan_and_settle(from, rows, to, box, worker);
  }

  void scan_and_settle(const Panel& from, Mask rows, std::uint32_t to, const T* box, Worker& worker) const {
    kernels_.scan(from.ball, from.values, rows, tree_.panel(to), lanes(to), box, worker.scan);
    if (worker.scan.has_doubts)
      judge_.settle(from.located, from.rows, located_, order() + position_of(to, 0), worker);
  }

  // The sieve's other rows stand.
  void rescan_doubted(const Panel& from, std::uint32_t to, Worker& worker) const {
    simd::Scan& scan = worker.scan;
    std::array<Mask, kLeafRows> found;
    Mask doubted = 0;
    std::size_t at = 0;
    for_each_bit(scan.rows, [&](std::uint32_t row) {
      doubted |= Mask{scan.doubts[at] != 0} << row;
      found[row] = scan.masks[at++];
    });
    const Mask sure = scan.rows & ~doubted;
    scan_and_settle(from, doubted, to, nullptr, worker);
    Tile{0, 0, scan.rows, scan.masks}.for_each_row([&](std::uint32_t row, Mask mask) { found[row] = mask; });
    at = 0;
    for_each_bit(scan.rows |= sure, [&](std::uint32_t row) { scan.masks[at++] = found[row]; });
  }

  T* box_panel(TreeNode block) {
    return box_panels_.data() + 2 * ball_.cols * (block.first_leaf / kBlockLeaves * kBlockLeaves);
  }

  void pack_boxes(Team& team) {
    leaf_ids_.resize(leaves());
    for_each_node_upward(root(), [&](TreeNode node) {
      if (node.is_leaf()) leaf_ids_[node.first_leaf] = node.id;
    });
    if (leaves() <= 4) return;  // A panel of boxes would outweigh the rows.
    const std::size_t values = 2 * ball_.cols;
    box_panels_.resize(round_up(leaves(), kBlockLeaves) * values);
    team.for_blocks(
        {box_panels_.size() / values, round_up(rows_per_task(values), kBlockLeaves)},
        [&](std::size_t begin, std::size_t end, std::size_t) {
          for (std::size_t leaf = begin; leaf < end; ++leaf) {
            const T* box = tree_.lower({leaf_ids_[std::min<std::size_t>(leaf, leaves() - 1)], 0, 1});
            T* lane = box_panels_.data() + leaf / kBlockLeaves * kBlockLeaves * values + leaf % kBlockLeaves;
            for (std::size_t j = 0; j < values; ++j) lane[j * kBlockLeaves] = box[j];
          }
        });
  }

  Located located_;
  bool is_rounded_;
  FlatTree<T> tree_;
  std::vector<double> origin_;
  std::optional<Projection> projection_;
  Judge judge_;
  Norm norm_;
  const typename simd::ReachKernels<T>::ForNorm& kernels_;
  simd::Ball<T> ball_;
  simd::Ball<T> query_ball_;
  std::optional<Sieve> sieve_;
  Buffer<std::uint32_t> leaf_ids_;
  Buffer<T> box_panels_;  // the leaves' boxes, 32 to a panel
};

}  // namespace

std::unique_ptr<TreeReach> make_tree_reach(const Space& space, double eps, const Strategy& strategy,
                                           Team& team) {
  std::optional<Placement> placed = place(space, eps, team);
  if (!placed) return nullptr;
  if (std::optional<Layout<float>> layout = float32_layout(*placed, strategy, team))
    return std::make_unique<TypedReach<float>>(std::move(*placed), std::move(*layout), eps, team);
  Layout<double> layout{{placed->located.coordinates(), team},
                        placed->shell,
                        placed->shell,
                        std::vector<double>(space.dims()),
                        std::nullopt};
  return std::make_unique<TypedReach<double>>(std::move(*placed), std::move(layout), eps, team);
}

}  // namespace covey::density
