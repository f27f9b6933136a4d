// Merges reciprocal nearest neighbours in rounds (Murtagh 1983; in parallel, Yu et al. 2021, "ParChain").
//
// Under a reducible linkage two clusters that are each other's nearest stay so whatever else merges, so every
// such pair can merge at once. A merge makes the answers of the clusters that pointed at it stale. Renewing
// them all is best while rounds are fruitful, but cubic when thousands point at one growing hub. So a round
// renews only a few for each merge of the last one, nearest first, and the ends of the chains that it
// started.
#include <algorithm>
#include <functional>
#include <utility>

#include "agnes/clusters.hpp"
#include "core/buffer.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kSearchesPerMerge = 4;

class Rounds {
 public:
  Rounds(Clusters& clusters, std::vector<Merge>& merges, Team& team)
      : clusters_(clusters), merges_(merges), team_(team) {
    grow_polling(nodes_, clusters.size(), {}, team);
    for (const Merge& merge : merges) {
      nodes_[merge.a].state = State::dead;
      nodes_[merge.b].height = merge.cost;
    }
    queries_.reserve(nodes_.size());
    for_each_polling(nodes_.size(), team, [&](std::size_t id) { enqueue(static_cast<Id>(id)); });
  }

  void run(std::size_t enough) {
    std::size_t budget = 0;
    while (nodes_.size() - merges_.size() > enough) {
      const std::size_t first = merges_.size();
      if (!queries_.empty()) {
        search();
        for_each_polling(queries_.size(), team_, [&](std::size_t i) { try_merge(queries_[i]); });
      } else {
        // Ties can close a cycle of three or more, whose cheapest link is a pair all the same.
        for (Id id = 0; id < nodes_.size(); ++id) try_merge(id);
        if (merges_.size() == first) return;
      }
      const Span<Merge> pairs(merges_.data() + first, merges_.size() - first);
      if (!pairs.empty()) apply(pairs);
      budget = pairs.empty() ? std::min(2 * budget + 1, nodes_.size()) : kSearchesPerMerge * pairs.size();
      choose_queries(clusters_.knows_all_nearest() ? nodes_.size() : budget);
      report_merges(team_, merges_.size(), nodes_.size());
    }
  }

 private:
  enum class State : std::uint8_t { stale, queued, current, declined, merging, dead };

  struct Node {
    double cost = -kInfinity;    // to `nearest`; a lower bound unless the state is `current`
    double height = -kInfinity;  // of the merge that made it
    Id nearest = kNone;
    Id first_follower = kNone;  // The clusters that point at one cluster form a doubly linked list.
    Id previous = kNone;
    Id next = kNone;
    State state = State::stale;
  };

  bool enqueue(Id id) {
    if (nodes_[id].state != State::stale) return false;
    nodes_[id].state = State::queued;
    queries_.push_back(id);
    return true;
  }

  void search() {
    grow_polling(found_, queries_.size(), {}, team_);
    clusters_.find_nearest(queries_, found_.data());
    for_each_polling(queries_.size(), team_, [&](std::size_t i) {
      const Id id = queries_[i];
      Node& node = nodes_[id];
      node.cost = found_[i].cost;
      node.nearest = found_[i].id;
      node.state = node.nearest == kNone ? State::declined : State::current;
      if (node.nearest == kNone) return;
      node.previous = kNone;
      node.next = std::exchange(nodes_[node.nearest].first_follower, id);
      if (node.next != kNone) nodes_[node.next].previous = id;
    });
  }

  // The other need not point back: it is enough that nothing is nearer to it.
  void try_merge(Id id) {
    const Node& node = nodes_[id];
    if (node.state != State::current) return;
    const Id other = node.nearest;
    const Node& partner = nodes_[other];
    const bool points_back = partner.state == State::current && partner.nearest == id;
    if (partner.state == State::merging || !(points_back || node.cost <= partner.cost)) return;
    // Rounding must not put a merge below those of its parts.
    merges_.push_back(
        {std::min(id, other), std::max(id, other), std::max({node.cost, node.height, partner.height})});
    withdraw(id);
    withdraw(other);
  }

  void withdraw(Id id) {
    Node& node = nodes_[id];
    if (std::exchange(node.state, State::merging) != State::current) return;
    (node.previous == kNone ? nodes_[node.nearest].first_follower : nodes_[node.previous].next) = node.next;
    if (node.next != kNone) nodes_[node.next].previous = node.previous;
  }

  void apply(Span<Merge> pairs) {
    clusters_.merge(pairs);
    for_each_polling(pairs.size(), team_, [&](std::size_t i) {
      const Merge& pair = pairs[i];
      for (const Id part : {pair.a, pair.b}) {
        for (Id id = std::exchange(nodes_[part].first_follower, kNone); id != kNone; id = nodes_[id].next) {
          nodes_[id].state = State::stale;
          newly_stale_.push_back(id);
        }
      }
      nodes_[pair.a].state = State::dead;
      nodes_[pair.b] = {pair.cost, pair.cost};
      newly_stale_.push_back(pair.b);
    });
  }

  void choose_queries(std::size_t budget) {
    searched_.swap(queries_);
    queries_.clear();
    if (newly_stale_.size() + waiting_.size() <= budget) {
      for (const auto& entry : waiting_) enqueue(entry.second);
      for (const Id id : newly_stale_) enqueue(id);
      waiting_.clear();
    } else {
      for (const Id id : searched_) {
        if (nodes_[id].state == State::current) enqueue(nodes_[id].nearest);
      }
      for (const Id id : newly_stale_) {
        waiting_.emplace_back(nodes_[id].cost, id);
        std::push_heap(waiting_.begin(), waiting_.end(), std::greater<>());
      }
      for (; budget > 0 && !waiting_.empty(); waiting_.pop_back()) {
        std::pop_heap(waiting_.begin(), waiting_.end(), std::greater<>());
        if (enqueue(waiting_.back().second)) --budget;
      }
    }
    newly_stale_.clear();
  }

  Clusters& clusters_;
  std::vector<Merge>& merges_;
  Team& team_;
  Buffer<Node> nodes_;
  std::vector<Id> queries_;
  std::vector<Id> searched_;
  std::vector<Id> newly_stale_;
  std::vector<std::pair<double, Id>> waiting_;  // a heap of stale clusters, and of some that no longer are
  Buffer<Neighbor> found_;
};

}  // namespace

void merge_reciprocal_pairs(Clusters& clusters, std::size_t enough, std::vector<Merge>& merges, Team& team) {
  merges.reserve(clusters.size());
  Rounds(clusters, merges, team).run(enough);
}

}  // namespace covey::hierarchy
