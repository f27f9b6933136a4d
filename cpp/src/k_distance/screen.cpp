#include "k_distance/screen.hpp"

#include <array>
#include <limits>

#include "core/bits.hpp"
#include "core/floats.hpp"
#include "simd/select_kernels.hpp"

namespace covey::k_distance {
namespace {

constexpr float kNoLimit = std::numeric_limits<float>::infinity();

// Adding one to the exponent keeps a bound of 0 from making a subnormal number.
constexpr std::uint32_t kExponentStep = 1U << 20;

double candidate_of(float lower, std::size_t row) {
  const std::uint32_t bits = bit_cast<std::uint32_t>(lower > 0 ? lower : 0.0F) + kExponentStep;
  return bit_cast<double>(std::uint64_t{bits} << 32 | row);
}

float lower_of(double candidate) {
  return bit_cast<float>(static_cast<std::uint32_t>(bit_cast<std::uint64_t>(candidate) >> 32) -
                         kExponentStep);
}

std::size_t row_of(double candidate) { return bit_cast<std::uint64_t>(candidate) & 0xFFFFFFFF; }

Frame frame_of(const Space& space) {
  const std::vector<std::size_t> picks = Frame::sample_rows(space.rows());
  Matrix<double> sample(picks.size(), space.dims());
  for (std::size_t i = 0; i < picks.size(); ++i)
    space.write_coordinates({picks[i], picks[i] + 1}, sample.row(i));
  return {sample, false};
}

}  // namespace

Screen::Screen(const Space& given, Team& team)
    : space(given), frame(frame_of(given)), rows(storage.reserve(given.rows(), frame.stride())) {
  const std::size_t dims = space.dims();
  PerWorker<Buffer<double>> blocks(team.size());
  team.for_blocks({space.rows(), round_up(rows_per_task(8 * dims), simd::kMaxLanes)},
                  [&](std::size_t begin, std::size_t end, std::size_t worker) {
                    blocks[worker].resize((end - begin) * dims);
                    space.write_coordinates({begin, end}, blocks[worker].data());
                    frame.move_in(
                        simd::pick_all(MatrixView<double>{blocks[worker].data(), end - begin, dims}),
                        rows_from(rows, begin));
                  });
  tiles.assign(rows, space.rows(), dims, frame, &team);
}

ScreenedLists::ScreenedLists(const Screen& screen, RowRange rows, std::size_t length, LeastValues& exact)
    : screen_(screen),
      first_(rows.begin),
      length_(length),
      room_(2 * length + 16),
      exact_(exact),
      candidates_(rows.size() * room_),
      sizes_(rows.size(), 0),
      limits_(rows.size(), kNoLimit),
      has_exact_(rows.size(), 0),
      has_overflown_(rows.size(), 0) {}

// The bound is short by up to 2e(‖x‖² + ‖y‖²), and ‖y‖² is at most 2‖x‖² + 2‖x − y‖².
float ScreenedLists::upper_from(float lower, std::size_t list) const {
  const float error = screen_.frame.error();
  return (lower + 6.2F * error * screen_.rows.norms[first_ + list] + 4 * simd::kScreenUnderflow) /
         (1 - 4.4F * error);
}

bool ScreenedLists::vouches_for(RowRange range) const {
  return screen_.frame.is_usable() &&
         std::all_of(screen_.rows.norms + range.begin, screen_.rows.norms + range.end,
                     [](float norm) { return norm < simd::kLargestScreenNorm; });
}

bool ScreenedLists::offer(RowRange rows, RowRange columns, bool is_mirrored, Scratch& scratch) {
  if (!vouches_for(rows) || !vouches_for(columns)) return false;
  const std::size_t width = round_up(columns.size(), simd::kMaxLanes);
  const std::size_t words = ceil_div(width, 32);
  scratch.bounds.resize(rows.size() * width);
  scratch.words.resize(words);
  screen_.tiles.lower_bounds(rows_from(screen_.rows, rows.begin), rows.size(), columns, scratch.bounds.data(),
                             width);
  const auto at_most = simd::kernels<simd::LimitKernels<float>>().at_most;
  const auto for_each_word = [&](std::size_t row, const auto& body) {
    const float* bounds = scratch.bounds.data() + (row - rows.begin) * width;
    at_most(bounds, columns.size(), limits_[row - first_],
            is_mirrored ? &limits_[columns.begin - first_] : nullptr, scratch.words.data());
    for (std::size_t j = 0; j < columns.size(); j += 32)
      body(columns.begin + j, bounds + j, scratch.words[j / 32]);
  };
  std::size_t alike = 0;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    if (has_overflown_[row - first_] != 0)
      for_each_word(row, [&](std::size_t, const float*, std::uint32_t word) { alike += count_bits(word); });
  }
  if (alike > rows.size() * columns.size() / 16) return false;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    for_each_word(row, [&](std::size_t first, const float* bounds, std::uint32_t word) {
      for_each_bit(word, [&](std::uint32_t bit) {
        if (first + bit != row) add(row - first_, bounds[bit], first + bit, scratch);
        if (is_mirrored) add(first + bit - first_, bounds[bit], row, scratch);
      });
    });
  }
  return true;
}

void ScreenedLists::add(std::size_t list, float lower, std::size_t row, Scratch& scratch) {
  candidates(list)[sizes_[list]] = candidate_of(lower, row);
  sizes_[list] += lower <= limits_[list] ? 1 : 0;
  if (sizes_[list] < room_) return;
  trim(list);
  if (sizes_[list] <= room_ - room_ / 4) return;
  has_overflown_[list] = 1;
  measure(list, scratch);
}

// Returns the k-th least lower bound.
float ScreenedLists::trim(std::size_t list) {
  const float lower = lower_of(kth_least(candidates(list), sizes_[list], length_));
  limits_[list] = std::min(limits_[list], upper_from(lower, list));
  sizes_[list] = static_cast<std::uint32_t>(simd::kernels<simd::SelectKernels>().keep_below(
      candidates(list), sizes_[list], candidate_of(limits_[list], 0xFFFFFFFF)));
  return lower;
}

// The reference sum waits on itself at each column, so several run side by side.
void ScreenedLists::measure(std::size_t list, Scratch& scratch) {
  constexpr std::size_t kWays = 4;
  const std::size_t dims = screen_.space.dims();
  scratch.rows.resize((kWays + 1) * dims, 0.0);
  double* others = scratch.rows.data();
  double* own = others + kWays * dims;
  screen_.space.write_coordinates({first_ + list, first_ + list + 1}, own);
  for (std::size_t next = 0; next < sizes_[list] && exact_.bound(list) > 0; next += kWays) {
    const std::size_t count = std::min(kWays, sizes_[list] - next);
    for (std::size_t way = 0; way < count; ++way) {
      const std::size_t row = row_of(candidates(list)[next + way]);
      screen_.space.write_coordinates({row, row + 1}, others + way * dims);
    }
    std::array<double, kWays> sums{};
    for (std::size_t j = 0; j < dims; ++j) {
      for (std::size_t way = 0; way < kWays; ++way)
        sums[way] += (own[j] - others[way * dims + j]) * (own[j] - others[way * dims + j]);
    }
    for (std::size_t way = 0; way < count; ++way) exact_.offer(list, sums[way]);
  }
  sizes_[list] = 0;
  exact_.trim(list);
  note_exact({first_ + list, first_ + list + 1});
}

void ScreenedLists::note_exact(RowRange rows) {
  for (std::size_t list = rows.begin - first_; list < rows.end - first_; ++list) {
    has_exact_[list] = 1;
    const float distance = screen_.frame.upper_bound(exact_.bound(list));
    limits_[list] = exact_.bound(list) == 0 ? -kNoLimit : std::min(limits_[list], distance * distance);
  }
}

void ScreenedLists::finish(std::size_t row, Scratch& scratch) {
  const std::size_t list = row - first_;
  const float kth_lower = sizes_[list] >= length_ ? trim(list) : kNoLimit;
  if (has_exact_[list] == 0) {
    Candidate* first = candidates(list);
    const auto is_nearer = [&](Candidate other) { return upper_from(lower_of(other), list) < kth_lower; };
    const auto doubtful = std::remove_if(first, first + sizes_[list], is_nearer) - first;
    for (; sizes_[list] > doubtful; --sizes_[list]) exact_.offer(list, 0);
  }
  measure(list, scratch);
}

}  // namespace covey::k_distance
