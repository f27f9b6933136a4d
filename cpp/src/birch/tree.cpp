#include "birch/tree.hpp"

#include <algorithm>
#include <utility>

#include "birch/feed.hpp"

namespace covey::cf {

Tree::Tree(std::size_t cols, std::size_t fan_out, double threshold, Search search)
    : nodes_(cols, fan_out, search),
      shape_{threshold},
      shape_before_{threshold},
      squares_(layout().slots),
      framed_rows_(simd::kCfStages * layout().padded_cols),
      keys_(layout().slots + simd::kMaxLanes, 0),
      close_slots_(keys_.size()) {}

double Tree::weight() const {
  double total = 0;
  for (std::size_t i = 0; size() > 0 && i < shape_.root->size; ++i) {
    total += nodes_.entries(shape_.root)[i].weight;
  }
  return total;
}

std::size_t Tree::insert(const simd::CfRows& rows, std::size_t most, Team& team) {
  std::size_t done = 0;
  if (size() == 0 && rows.count > 0) {
    plant(rows);
    ++done;
  }
  while (done < rows.count && size() <= most) {
    simd::CfRows rest = rows_from(rows, done);
    // Seldom enough to cost less than the close calls did. If it is interrupted, the next batch starts here.
    if (close_calls_.count > 64 + 2 * size()) {
      nodes_.recentre(rest.means, close_calls_.squared, team);
      close_calls_.count = 0;
    }
    const std::size_t level_cost = layout().slots * layout().padded_cols / 32 + 4;
    rest.count = std::min(rest.count, rows_per_task(shape_.depth * level_cost));
    simd::CfInsertion job = next_job(std::min(most - size(), rest.count) + 1);
    const std::size_t room = job.room;
    const std::size_t inserted = nodes_.kernels().insert(job, rest);
    shape_.size += room - job.room;
    if (job.records != nullptr) nodes_.records().take(room - job.room);
    done += inserted;
    split_upwards(&steps_[(inserted - 1) % simd::kCfStages * shape_.depth], team);
    team.poll();
  }
  return done;
}

simd::CfInsertion Tree::next_job(std::size_t room) {
  char* records = layout().in_columns ? nullptr : nodes_.records().next();
  steps_.resize(simd::kCfStages * shape_.depth);
  const bool overlaps = layout().cols <= 64;  // long rows keep the processor busy one at a time
  if (overlaps) old_means_.resize(steps_.size() * layout().padded_cols);
  return {layout(),
          shape_.root,
          shape_.depth,
          threshold() * threshold(),
          records != nullptr ? std::min(room, nodes_.records().spare()) : room,
          records,
          overlaps ? simd::kCfStages : 1,
          batch_,
          shape_before_.size > 0 ? this : nullptr,
          [](void* tree, Node* node, std::size_t slot) { static_cast<Tree*>(tree)->save(node, slot); },
          steps_.data(),
          old_means_.data(),
          {squares_.data(), framed_rows_.data(), keys_.data(), close_slots_.data(), &close_calls_}};
}

void Tree::plant(const simd::CfRows& rows) {
  shape_.root = shape_.first_leaf = nodes_.add();
  shape_.depth = shape_.size = 1;
  const double weight = rows.weights != nullptr ? rows.weights[0] : 1.0;
  const double scatter = rows.scatters != nullptr ? rows.scatters[0] : 0.0;
  nodes_.append(shape_.root, {weight, {scatter}, batch_, nullptr}, rows.means);
}

void Tree::split_upwards(const simd::CfStep* path, Team& team) {
  const std::size_t leaves = shape_.depth - 1;
  for (std::size_t level = leaves; path[level].node->size > layout().fan_out; --level) {
    if (level == 0) {
      shape_.root = nodes_.add();
      ++shape_.depth;
      return split(path[0].node, leaves == 0, shape_.root, 0, team);
    }
    split(path[level].node, level == leaves, path[level - 1].node, path[level - 1].slot, team);
  }
}

// Side 0 stays in `node`, under `slot` of the parent; side 1 gets a new node, under a new last entry.
void Tree::split(Node* node, bool is_leaf, Node* parent, std::size_t slot, Team& team) {
  for (std::size_t i = 0; i < node->size; ++i) {
    if (nodes_.entries(node)[i].batch != batch_) save(node, i);
  }
  save(parent, parent->size);
  siblings_.read(nodes_, node);
  const std::vector<char>& sides = siblings_.sides(team);
  Node* const halves[2] = {node, nodes_.add()};
  if (is_leaf) halves[1]->next_leaf = std::exchange(node->next_leaf, halves[1]);
  nodes_.resize(node, 0);

  const std::size_t cols = layout().padded_cols;
  joint_mean_.assign(2 * cols, 0.0);
  Entry joint[2] = {{0, {0}, batch_, slot < parent->size ? nodes_.entries(parent)[slot].record : nullptr},
                    {0, {0}, batch_, nullptr}};
  for (std::size_t i = 0; i < siblings_.size(); ++i) {
    const auto side = static_cast<unsigned char>(sides[i]);
    Entry entry = siblings_.entry(i);
    entry.batch = batch_;
    const double* mean = siblings_.mean(i);
    nodes_.append(halves[side], entry, mean);
    joint[side].weight += entry.weight;
    const double share = entry.weight / joint[side].weight;
    double* moved = &joint_mean_[side * cols];
    for (std::size_t j = 0; j < cols; ++j) moved[j] += (mean[j] - moved[j]) * share;
  }
  joint[0].child = halves[0];
  joint[1].child = halves[1];
  nodes_.write(parent, slot, joint[0], joint_mean_.data());
  parent->size = std::max(parent->size, slot + 1);
  nodes_.append(parent, joint[1], joint_mean_.data() + cols);
}

void Tree::save(Node* node, std::size_t slot) {
  if (shape_before_.size > 0) journal_.save(nodes_, node, slot, batch_);
}

void Tree::begin_batch() {
  ++batch_;
  shape_before_ = shape_;
  counts_before_ = nodes_.counts();
  journal_.clear();
}

void Tree::undo_batch() {
  journal_.undo(nodes_);
  nodes_.keep_first(counts_before_);
  shape_ = shape_before_;
}

std::vector<double> Tree::joint_radii(Team& team) const {
  std::vector<double> radii;
  Siblings siblings;
  for (Node* leaf = shape_.first_leaf; leaf != nullptr; leaf = leaf->next_leaf) {
    siblings.read(nodes_, leaf);
    siblings.list_joint_radii(radii, team);
    team.poll();
  }
  return radii;
}

Subclusters Tree::subclusters() const {
  Subclusters found{{}, result_vector<double>(size()), result_vector<double>(size())};
  found.centers.rows = size();
  found.centers.cols = layout().cols;
  found.centers.values = result_vector<double>(size() * layout().cols);
  std::size_t i = 0;
  for (Node* leaf = shape_.first_leaf; leaf != nullptr; leaf = leaf->next_leaf) {
    for (std::size_t slot = 0; slot < leaf->size; ++slot, ++i) {
      nodes_.read_mean(leaf, slot, found.centers.row(i));
      found.weights[i] = nodes_.entries(leaf)[slot].weight;
      found.scatters[i] = nodes_.entries(leaf)[slot].scatter;
    }
  }
  return found;
}

}  // namespace covey::cf
