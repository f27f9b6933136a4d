// A norm is convex, so a row's mean distance to a cluster is at least its distance to the centroid. A row is
// therefore measured against its own cluster and the one with the nearest centroid, and then only against
// those whose centroids are nearer than the mean that this gave.
#include "search/pair_tiles.hpp"
#include "silhouette/centroids.hpp"
#include "silhouette/sorted_rows.hpp"
#include "silhouette/strategies.hpp"

namespace covey::silhouette {
namespace {

class NearSearch {
 public:
  NearSearch(const SortedRows& sorted, const Centroids& centroids, Team& team)
      : sorted_(sorted),
        clusters_(sorted.clusters()),
        centroids_(centroids),
        team_(team),
        gathered_(kPanelRows * sorted.dims()),
        panel_(gathered_.size()) {}

  /// Finds the standings of `count` rows of coordinates, whose clusters are `own(i)`.
  template <class Own>
  const Standings& find(const double* rows, std::size_t count, const Own& own) {
    rows_ = rows;
    standings_.assign(count, {});
    own_.resize(count);
    guess_.resize(count);
    centroids_.measure(rows, count, scratch_, team_, [&](std::size_t i, const double* reduced) {
      own_[i] = own(i);
      guess_[i] = nearest_other(reduced, own_[i]);
      request(own_[i], i);
      request(guess_[i], i);
    });
    serve_requests();
    centroids_.measure(rows, count, scratch_, team_, [&](std::size_t i, const double* reduced) {
      const double limit =
          sorted_.reduced_beyond(standings_[i].nearest_mean * (1 + 1e-9) + centroids_.slack());
      for (std::size_t cluster = 0, end = clusters_.count(); cluster < end; ++cluster) {
        if (reduced[cluster] < limit && cluster != own_[i] && cluster != guess_[i]) request(cluster, i);
      }
      if (requests_.size() > kMostRequests) serve_requests();
    });
    serve_requests();
    return standings_;
  }

  /// The work so far, in pairs.
  double pairs() const { return pairs_; }

 private:
  static constexpr std::size_t kMostRequests = std::size_t{1} << 16;
  static constexpr double kPairsPerRequest = 48;  // what sorting and packing it are worth

  std::size_t nearest_other(const double* reduced, std::size_t own) const {
    std::size_t nearest = own == 0 ? 1 : 0;
    double least = reduced[nearest];
    for (std::size_t cluster = 0, end = clusters_.count(); cluster < end; ++cluster) {
      if (reduced[cluster] < least && cluster != own) least = reduced[nearest = cluster];
    }
    return nearest;
  }

  void request(std::size_t cluster, std::size_t i) { requests_.push_back(std::uint64_t{cluster} << 32 | i); }

  // Rows that want the same cluster share a panel.
  void serve_requests() {
    std::sort(requests_.begin(), requests_.end());
    const std::size_t dims = sorted_.dims();
    for (auto next = requests_.begin(); next != requests_.end();) {
      const std::size_t cluster = *next >> 32;
      std::array<std::uint32_t, kPanelRows> picks;
      std::size_t count = 0;
      for (; count < kPanelRows && next != requests_.end() && *next >> 32 == cluster; ++next, ++count) {
        picks[count] = static_cast<std::uint32_t>(*next);
        std::copy_n(rows_ + picks[count] * dims, dims, gathered_.data() + count * dims);
      }
      pack_panel(gathered_.data(), count, dims, panel_.data());
      const auto sums = sorted_.sums(panel_.data(), count, clusters_.positions(cluster), team_);
      for (std::size_t lane = 0; lane < count; ++lane)
        standings_[picks[lane]].record(cluster == own_[picks[lane]], sums[lane], clusters_.size(cluster));
      pairs_ += static_cast<double>(count) * (clusters_.size(cluster) + kPairsPerRequest);
      team_.poll();
    }
    requests_.clear();
  }

  const SortedRows& sorted_;
  const Clusters& clusters_;
  const Centroids& centroids_;
  Team& team_;
  Buffer<double> gathered_, panel_;
  Buffer<double> scratch_;
  const double* rows_ = nullptr;
  Standings standings_;
  std::vector<std::size_t> own_, guess_;
  std::vector<std::uint64_t> requests_;  // a cluster, then a row
  double pairs_ = 0;
};

}  // namespace

Standings from_near_clusters(const SortedRows& sorted, const Centroids& centroids, Team& team) {
  const Clusters& clusters = sorted.clusters();
  Standings standings(clusters.rows());
  PerWorker<NearSearch> searches(team.size(), NearSearch(sorted, centroids, team));
  // The more rows in a block, the fuller its panels.
  const Blocks blocks{clusters.rows(), std::clamp<std::size_t>(clusters.rows() / 64, 256, 2048)};
  team.begin_stage("measuring pairs", clusters.rows());
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    const Standings& found = searches[worker].find(sorted.row(begin), end - begin,
                                                   [&](std::size_t i) { return clusters.at(begin + i); });
    for (std::size_t i = 0; i < found.size(); ++i) standings[clusters.row_at(begin + i)] = found[i];
    team.advance(end - begin);
  });
  return standings;
}

double near_pairs_per_row(const SortedRows& sorted, const Centroids& centroids, Team& team) {
  const Clusters& clusters = sorted.clusters();
  const auto position = [&](std::size_t i) { return (2 * i + 1) * clusters.rows() / (2 * kPanelRows); };
  Matrix<double> sample(kPanelRows, sorted.dims());
  for (std::size_t i = 0; i < sample.rows; ++i)
    std::copy_n(sorted.row(position(i)), sample.cols, sample.row(i));
  NearSearch search(sorted, centroids, team);
  search.find(sample.row(0), sample.rows, [&](std::size_t i) { return clusters.at(position(i)); });
  return search.pairs() / kPanelRows + 3 * static_cast<double>(clusters.count());
}

}  // namespace covey::silhouette
