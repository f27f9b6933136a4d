#include "dbscan/tree_reach.hpp"

#include <cmath>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "dbscan/judge.hpp"
#include "dbscan/projection.hpp"
#include "dbscan/sample.hpp"

namespace covey::density {
namespace {

// Float32 serves while rounding moves a point by less than this share of eps, so that doubts are rare.
constexpr double kTolerableError = 3e-4;

// A float64 copy of wide float32 rows would take most of the memory that a fit may use.
bool has_room_for_float64(const DataView& points) { return !points.is_float32() || points.cols() <= 16; }

// Unit vectors are a second copy, beside the tree, so they run out of room sooner.
bool rounds_unit_vectors(const Space& space) {
  return space.has_unit_coordinates() && space.points().is_float32() && space.dims() > 8;
}

// The tree's coordinates are the space's, less an origin or projected. `shell` is for them.
template <class T>
struct Layout {
  FlatTree<T> tree;
  Shell shell;
  Shell query_shell;  // for float64 queries
  std::vector<double> origin;
  std::optional<Projection> projection;
};

template <class T>
class TypedReach final : public TreeReach {
 public:
  TypedReach(Located located, Layout<T> layout, const Shell& exact, double eps,
             std::optional<Stretch> stretch, Team& team)
      : TreeReach(layout.tree.rows()),
        located_(std::move(located)),
        tree_(std::move(layout.tree)),
        origin_(std::move(layout.origin)),
        projection_(std::move(layout.projection)),
        judge_(eps, projection_ ? std::optional(exact) : std::nullopt, std::move(stretch)),
        norm_(layout.shell.norm),
        kernels_(simd::kernels<simd::ReachKernels<T>>().by_norm[static_cast<int>(norm_)]),
        ball_(ball_for(layout.shell)),
        query_ball_(ball_for(layout.query_shell)) {
    const Space& space = located_.space();
    if (std::is_same_v<T, double> && space.has_norm() && !space.has_unit_coordinates() &&
        space.norm() == norm_) {
      ball_.inner = ball_.outer = static_cast<T>(space.reduced_from(eps));  // The kernels are the reference.
      query_ball_ = ball_;
    }
    if (projection_) {
      located_.make_rows_contiguous(team);
    } else {
      located_.release();
    }
    pack_boxes(team);
  }

  const std::uint32_t* order() const override { return tree_.order().data(); }
  bool is_lazy() const override { return true; }

  bool may_touch(TreeNode a, TreeNode b) const override {
    return reduced_length(norm_, 0, ball_.cols, [&](std::size_t j) {
             return std::max({double{tree_.lower(a)[j]} - tree_.upper(b)[j],
                              double{tree_.lower(b)[j]} - tree_.upper(a)[j], 0.0});
           }) <= ball_.outer;
  }

  void compare_blocks(TreeNode from, TreeNode to, LeafPairs& out, Worker&) override {
    kernels_.compare_boxes(ball_, box_panel(from), from.leaves, box_panel(to), out.near.data(),
                           out.whole.data());
    for (std::size_t i = 0; i < from.leaves; ++i) {
      out.near[i] &= low_bits(to.leaves);
      out.whole[i] &= low_bits(to.leaves);
    }
  }

  Tile tile(std::uint32_t from, Mask rows, std::uint32_t to, Worker& worker) override {
    scan(ball_, located_, order() + position_of(from, 0), tree_.panel(from), rows, to, worker);
    return {from, to, worker.scan.rows, worker.scan.masks};
  }

  void lower_to_neighbours(const Space& queries, const std::uint32_t* by_position,
                           const std::uint32_t* by_node, std::uint32_t* least, Team& team) const override {
    Located located(queries, rounds_unit_vectors(located_.space()), judge_.stretch(), team);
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
    team.for_blocks({queries.rows(), 4 * kLeafRows}, [&](std::size_t begin, std::size_t end,
                                                         std::size_t number) {
      Worker worker{&team, number, {}};
      panels[number].resize(kLeafRows * ball_.cols);
      for (std::size_t first = begin; first < end; first += kLeafRows) {
        const Packet packet{ball,  located, rows.data() + first, panels[number].data(), by_position, by_node,
                            least, worker};
        const std::size_t count = std::min(kLeafRows, end - first);
        pack(points, packet.rows, count, panels[number].data());
        descend(packet, tree_.root(), low_bits(count));
      }
    });
  }

 private:
  // A panel of queries, which go down the tree together.
  struct Packet {
    const simd::Ball<T>& ball;
    const Located& located;
    const std::uint32_t* rows;
    const T* panel;
    const std::uint32_t* by_position;
    const std::uint32_t* by_node;
    std::uint32_t* least;
    Worker& worker;
  };

  simd::Ball<T> ball_for(const Shell& shell) const {
    return {tree_.cols(), static_cast<T>(shell.reduced_inner()), static_cast<T>(shell.reduced_outer())};
  }

  void pack(const DataView& points, const std::uint32_t* rows, std::size_t count, T* panel) const {
    points.visit([&](const auto& view) {
      for (std::size_t lane = 0; lane < kLeafRows; ++lane) {
        const std::uint32_t row = rows[std::min(lane, count - 1)];
        for (std::size_t j = 0; j < view.cols; ++j)
          panel[j * kLeafRows + lane] = static_cast<T>(view(row, j) - origin_[j]);
      }
    });
  }

  void descend(const Packet& packet, TreeNode node, Mask lanes) const {
    if (!node.is_leaf()) lanes &= kernels_.near_box(packet.ball, packet.panel, tree_.lower(node));
    for_each_bit(lanes, [&](std::uint32_t lane) {
      lanes ^= Mask{packet.least[packet.rows[lane]] <= packet.by_node[node.id]} << lane;
    });
    if (lanes == 0) return;
    if (!node.is_leaf()) {
      if (node.leaves == kBlockLeaves) packet.worker.team->poll();
      descend(packet, node.left(), lanes);
      return descend(packet, node.right(), lanes);
    }
    scan(packet.ball, packet.located, packet.rows, packet.panel, lanes, node.first_leaf, packet.worker);
    Tile{0, 0, packet.worker.scan.rows, packet.worker.scan.masks}.for_each_row(
        [&](std::uint32_t lane, Mask found) {
          std::uint32_t& least = packet.least[packet.rows[lane]];
          for_each_bit(found, [&](std::uint32_t other) {
            least = std::min(least, packet.by_position[position_of(node.first_leaf, other)]);
          });
        });
  }

  void scan(const simd::Ball<T>& ball, const Located& from, const std::uint32_t* from_rows, const T* panel,
            Mask rows, std::uint32_t to, Worker& worker) const {
    const T* box = tree_.lower({leaf_ids_[to], to, 1});
    kernels_.scan(ball, panel, rows, tree_.panel(to), lanes(to), box, worker.scan);
    if (worker.scan.has_doubts)
      judge_.settle(from, from_rows, located_, order() + position_of(to, 0), worker);
    if (ball_.cols > 512) worker.team->poll();
  }

  T* box_panel(TreeNode block) { return box_panels_.data() + 2 * ball_.cols * block.first_leaf; }

  void pack_boxes(Team& team) {
    leaf_ids_.resize(leaves());
    for_each_node_upward(root(), [&](TreeNode node) {
      if (node.is_leaf()) leaf_ids_[node.first_leaf] = node.id;
    });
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
  FlatTree<T> tree_;
  std::vector<double> origin_;
  std::optional<Projection> projection_;
  Judge judge_;
  Norm norm_;
  const typename simd::ReachKernels<T>::ForNorm& kernels_;
  simd::Ball<T> ball_;
  simd::Ball<T> query_ball_;
  Buffer<std::uint32_t> leaf_ids_;
  Buffer<T> box_panels_;  // the leaves' boxes, a panel for each block
};

// A query within eps of the tree's points is itself at most eps further out than they are.
Shell for_float32(const Shell& exact, std::size_t cols, double point_error) {
  return exact.widened(summing_error<float>(cols), 2.01 * point_error + 0x1p-23 * exact.outer);
}

std::optional<Layout<float>> projected_layout(const DataView& points, const Shell& exact,
                                              const Strategy& strategy, Team& team) {
  if (exact.norm != Norm::l2) return std::nullopt;
  Projection projection(points, exact.outer, strategy.axes, team);
  const std::size_t axes = projection.axes();
  if (axes == 0) return std::nullopt;
  Buffer<float> projected(points.rows() * axes);
  const double error = projection.error(projection.apply(points, projected.data(), team) + exact.outer);
  if (error > 30 * kTolerableError * exact.outer)
    return std::nullopt;  // Every near pair is rechecked anyway.
  Shell shell = for_float32(exact, axes, error);
  shell.inner = -1;
  return Layout<float>{{MatrixView<float>{projected.data(), points.rows(), axes}, team},
                       shell,
                       shell,
                       std::vector<double>(axes),
                       std::move(projection)};
}

// Two piles of equal rows that are eps apart, as on a lattice, would put every pair between them in doubt.
bool has_piles(const FlatTree<float>& tree) {
  double piled = 0;
  for_each_node_upward(tree.root(), [&](TreeNode node) {
    if (node.is_leaf() && std::equal(tree.lower(node), tree.upper(node), tree.upper(node)))
      piled += tree.end(node) - tree.begin(node);
  });
  return piled * piled > 64 * static_cast<double>(tree.rows());
}

// Float32 rows go into the tree unchanged, so they serve at any extent. Others are rounded about their
// middle.
std::optional<Layout<float>> rounded_layout(const DataView& points, const Shell& exact, bool is_forced,
                                            Team& team) {
  const bool is_unchanged = points.is_float32();
  std::vector<double> origin = is_unchanged ? std::vector<double>(points.cols()) : middle_of(points);
  const double tolerable = is_forced ? 1e20 : kTolerableError * exact.outer;
  if (!is_unchanged && 0x1p-24 * sampled_radius(points, origin) > tolerable) return std::nullopt;
  FlatTree<float> tree(points, team, origin.data());
  const double error =
      0x1p-24 *
      reduced_length(exact.norm == Norm::l2 ? Norm::lp : exact.norm, 2, tree.cols(), [&](std::size_t j) {
        return std::min<double>(
            1e39, std::max(std::abs(tree.lower(tree.root())[j]), std::abs(tree.upper(tree.root())[j])));
      });
  if (!is_unchanged && error > 10 * tolerable) return std::nullopt;  // The sample missed an outlier.
  if (!is_forced && has_room_for_float64(points) && has_piles(tree)) return std::nullopt;
  const Shell shell = for_float32(exact, points.cols(), is_unchanged ? 0 : error);
  // Rounding takes a query to the nearest float32 point, so no further than any neighbour in the tree is.
  const Shell query_shell = is_unchanged ? shell.widened(0, 1.01 * std::min(error, exact.outer)) : shell;
  return Layout<float>{std::move(tree), shell, query_shell, std::move(origin), std::nullopt};
}

}  // namespace

std::unique_ptr<TreeReach> make_tree_reach(const Space& space, double eps, const Strategy& strategy,
                                           Team& team) {
  std::optional<Stretch> stretch = Stretch::of(space, eps, team);
  if (!stretch && !space.has_coordinates()) return nullptr;
  Located located(space, rounds_unit_vectors(space), stretch, team);
  const DataView points = located.coordinates();
  const double unit_error = rounds_unit_vectors(space) ? 0x1p-23 : 0;
  const Shell exact = (stretch ? stretch->shell() : Shell::around(space, space.dims(), eps))
                          .widened(summing_error<double>(space.dims()), unit_error);
  // Outside this range, float32 squares near the radius would overflow or lose digits.
  if (strategy.is_float32.value_or(true) && exact.outer > 1e-12 && exact.outer < 1e12 &&
      space.dims() < 100000) {
    std::optional<Layout<float>> layout = projected_layout(points, exact, strategy, team);
    if (!layout) layout = rounded_layout(points, exact, strategy.is_float32.value_or(unit_error > 0), team);
    if (layout)
      return std::make_unique<TypedReach<float>>(std::move(located), std::move(*layout), exact, eps,
                                                 std::move(stretch), team);
  }
  Layout<double> layout{{points, team}, exact, exact, std::vector<double>(points.cols()), std::nullopt};
  return std::make_unique<TypedReach<double>>(std::move(located), std::move(layout), exact, eps,
                                              std::move(stretch), team);
}

}  // namespace covey::density
