#include "dbscan/sweep.hpp"

#include <atomic>
#include <utility>
#include <vector>

namespace covey::density {
namespace {

// A task is a subtree, or a pair of them. This many give any team enough tasks, and few enough pairs to list.
constexpr std::uint32_t kSubtrees = 64;

class Sweep {
 public:
  Sweep(const Reach& reach, Pass& pass, Team& team)
      : reach_(reach),
        pass_(pass),
        team_(team),
        notes_(2 * std::size_t{reach.leaves()}),
        workers_(team.size()) {
    for (std::size_t number = 0; number < workers_.size(); ++number) workers_[number] = {&team, number, {}};
  }

  void run(const char* stage) {
    list_tasks(reach_.root());
    team_.begin_stage(stage, subtrees_.size() + pairs_.size());
    team_.for_each(subtrees_.size(), [&](std::size_t task, std::size_t worker) {
      within(subtrees_[task], workers_[worker]);
      team_.advance();
    });
    team_.for_each(pairs_.size(), [&](std::size_t task, std::size_t worker) {
      between(pairs_[task].first, pairs_[task].second, workers_[worker]);
      team_.advance();
    });
  }

 private:
  bool is_subtree(TreeNode node) const {
    return reach_.is_block(node) || node.leaves <= reach_.leaves() / kSubtrees;
  }

  void list_tasks(TreeNode node) {
    if (is_subtree(node)) return subtrees_.push_back(node);
    list_tasks(node.left());
    list_tasks(node.right());
    list_pairs(node.left(), node.right());
  }

  void list_pairs(TreeNode a, TreeNode b) {
    if (!reach_.may_touch(a, b)) return;
    if (is_subtree(a) && is_subtree(b)) {
      pairs_.emplace_back(a, b);
    } else if (a.leaves >= b.leaves) {
      list_pairs(a.left(), b);
      list_pairs(a.right(), b);
    } else {
      list_pairs(a, b.left());
      list_pairs(a, b.right());
    }
  }

  std::uint32_t note(TreeNode node) const { return notes_[node.id].load(std::memory_order_relaxed); }

  void take_note(TreeNode node) {
    notes_[node.id].store(reach_.is_block(node) ? pass_.note_on_block(node)
                                                : pass_.note_on_parent(note(node.left()), note(node.right())),
                          std::memory_order_relaxed);
  }

  void update_note(TreeNode node) {
    if (pass_.may_change(note(node))) take_note(node);
  }

  void within(TreeNode node, Worker& worker) {
    if (reach_.is_block(node)) {
      pass_.visit(node, node, worker);
      team_.poll();
    } else {
      within(node.left(), worker);
      within(node.right(), worker);
      between(node.left(), node.right(), worker);
    }
    take_note(node);
  }

  void between(TreeNode a, TreeNode b, Worker& worker) {
    if (pass_.can_skip(note(a), note(b)) || !reach_.may_touch(a, b)) return;
    if (reach_.is_block(a) && reach_.is_block(b)) {
      pass_.visit(a, b, worker);
      update_note(a);
      update_note(b);
      team_.poll();
    } else if (a.leaves >= b.leaves) {
      between(a.right(), b, worker);
      between(a.left(), b, worker);
      update_note(a);
    } else {
      between(a, b.left(), worker);
      between(a, b.right(), worker);
      update_note(b);
    }
  }

  const Reach& reach_;
  Pass& pass_;
  Team& team_;
  Buffer<std::atomic<std::uint32_t>> notes_;
  PerWorker<Worker> workers_;
  std::vector<TreeNode> subtrees_;
  std::vector<std::pair<TreeNode, TreeNode>> pairs_;
};

}  // namespace

void sweep(const Reach& reach, Pass& pass, const char* stage, Team& team) {
  Sweep(reach, pass, team).run(stage);
}

}  // namespace covey::density
