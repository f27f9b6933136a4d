#include "dbscan/judge.hpp"

#include <type_traits>

#include "core/rows.hpp"

namespace covey::density {
namespace {

template <class AreNeighbours>
void filter(Worker& worker, const AreNeighbours& are_neighbours) {
  simd::Scan& scan = worker.scan;
  std::size_t next = 0;
  std::size_t kept = 0;
  std::size_t settled = 0;
  for_each_bit(scan.rows, [&](std::uint32_t row) {
    Mask mask = scan.masks[next];
    for_each_bit(scan.doubts[next++], [&](std::uint32_t lane) {
      mask ^= Mask{!are_neighbours(row, lane)} << lane;
      if (++settled % 32 == 0) worker.team->poll();
    });
    scan.masks[kept] = mask;
    kept += Mask{mask != 0};
    scan.rows ^= Mask{mask == 0} << row;
  });
}

}  // namespace

Located::Located(const Space& space, bool is_rounded, const std::optional<Stretch>& stretch, Team& team)
    : space_(&space) {
  const auto locate = [&](auto& storage) {
    return stretch ? stretch->apply(space.points(), storage, team) : space.coordinates(storage, team);
  };
  if (is_rounded)
    floats_.reserve(round_up(space.rows(), kLeafRows) * space.dims());  // for a tree to take over
  coordinates_ = is_rounded ? locate(floats_) : locate(doubles_);
}

void Located::make_rows_contiguous(Team& team) { coordinates_ = copy_.of(coordinates_, team); }

void Located::release() {
  floats_ = Buffer<float>();
  doubles_ = Buffer<double>();
  copy_ = {};
  coordinates_ = {};
}

void Judge::settle(const Located& from, const std::uint32_t* from_rows, const Located& to,
                   const std::uint32_t* to_rows, Worker& worker) const {
  const auto by_reference = [&](std::uint32_t row, std::uint32_t lane) {
    if (stretch_)
      return stretch_->is_within(from.space().points(), from_rows[row], to.space().points(), to_rows[lane],
                                 eps_);
    return from.space().is_within(from_rows[row], to.space(), to_rows[lane], eps_);
  };
  if (!screen_) return filter(worker, by_reference);
  const double inner = screen_->reduced_inner();
  const double outer = screen_->reduced_outer();
  from.coordinates().visit([&](const auto& a) {
    to.coordinates().visit([&](const auto& b) {
      const auto& kernels = simd::kernels<simd::ReachKernels<typename std::decay_t<decltype(a)>::Value>>();
      filter(worker, [&](std::uint32_t row, std::uint32_t lane) {
        double squared = 0;
        if constexpr (sizeof(*b.data) == sizeof(float)) {
          squared = kernels.squared_to_float(a.row(from_rows[row]), b.row(to_rows[lane]), a.cols);
        } else {
          squared = kernels.squared_to_double(a.row(from_rows[row]), b.row(to_rows[lane]), a.cols);
        }
        return squared <= outer && (squared <= inner || by_reference(row, lane));
      });
    });
  });
}

}  // namespace covey::density
