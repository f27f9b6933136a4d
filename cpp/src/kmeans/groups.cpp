#include "kmeans/groups.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "search/sample.hpp"
#include "simd/center_kernels.hpp"

namespace covey {
namespace {

struct Member {
  double position;
  std::uint32_t center;

  bool operator<(const Member& other) const {
    return std::pair(position, center) < std::pair(other.position, other.center);
  }
};

// A few rounds of two-means with the sizes held fixed, then the same for each side.
void bisect(const Matrix<double>& centers, std::size_t group_size, Member* begin, Member* end, Team& team) {
  const auto count = static_cast<std::size_t>(end - begin);
  if (count <= group_size) return;
  Member* middle = begin + ceil_div(count, group_size) / 2 * group_size;
  std::vector<double> direction(centers.cols);
  for (int round = 0; round < 3; ++round) {
    std::fill(direction.begin(), direction.end(), 0.0);
    const double shares[] = {-1.0 / static_cast<double>(middle - begin),
                             1.0 / static_cast<double>(end - middle)};
    for (const Member* member = begin; member != end; ++member) {
      const double* center = centers.row(member->center);
      const double share = shares[member < middle ? 0 : 1];
      for (std::size_t j = 0; j < centers.cols; ++j) direction[j] += share * center[j];
    }
    for (Member* member = begin; member != end; ++member) {
      member->position =
          std::transform_reduce(direction.begin(), direction.end(), centers.row(member->center), 0.0);
    }
    std::nth_element(begin, middle, end);
    team.poll();
  }
  bisect(centers, group_size, begin, middle, team);
  bisect(centers, group_size, middle, end, team);
}

// Whether most centres are far nearer to some other one than to the rest, so that groups prune well.
bool are_in_clumps(const Matrix<double>& centers, Team& team) {
  constexpr std::size_t kSample = 7;
  std::vector<double> squares(centers.rows);
  std::size_t in_clumps = 0;
  for (const std::size_t center : sample_rows(centers.rows, kSample)) {
    simd::kernels<simd::CenterKernels<double>>().squared_to_own(simd::pick_all(centers.view()),
                                                                centers.row(center), nullptr, squares.data());
    const auto middle = squares.begin() + static_cast<std::ptrdiff_t>(squares.size() / 2);
    std::nth_element(squares.begin(), middle, squares.end());
    std::nth_element(squares.begin(), squares.begin() + 1, middle);
    in_clumps += 24 * squares[1] < *middle ? 1 : 0;
    team.poll();
  }
  return 2 * in_clumps > kSample;
}

}  // namespace

std::size_t choose_group_size(const Matrix<double>& centers, std::size_t most_groups, Team& team) {
  // Keeping a group's bound costs about as much as 400 multiply-adds, so a group must be worth several times
  // that, unless rows seldom enter it. With this many columns the smallest group is.
  if (centers.cols >= 96 && centers.rows >= 2 * simd::kMaxLanes)
    return round_up(ceil_div(centers.rows, most_groups), simd::kMaxLanes);
  const std::size_t usual = std::max<std::size_t>(32, 1024 / (centers.cols + 4));
  const std::size_t small = std::max<std::size_t>(16, 384 / (centers.cols + 4));
  const std::size_t worthwhile = centers.rows >= 2 * small && are_in_clumps(centers, team) ? small : usual;
  const std::size_t groups = std::clamp<std::size_t>(centers.rows / worthwhile, 1, most_groups);
  return round_up(ceil_div(centers.rows, groups), simd::kMaxLanes);
}

std::vector<std::uint32_t> group_centers(const Matrix<double>& centers, std::size_t group_size, Team& team) {
  std::vector<Member> members(centers.rows);
  for (std::uint32_t center = 0; center < centers.rows; ++center) members[center].center = center;
  bisect(centers, group_size, members.data(), members.data() + members.size(), team);
  std::vector<std::uint32_t> order(centers.rows);
  std::transform(members.begin(), members.end(), order.begin(),
                 [](const Member& member) { return member.center; });
  const Blocks groups{centers.rows, group_size};
  for (std::size_t group = 0; group < groups.number(); ++group) {
    std::sort(order.data() + groups.begin(group), order.data() + groups.end(group));
  }
  return order;
}

}  // namespace covey
