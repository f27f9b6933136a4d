#include "agnes/coordinates.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/machine.hpp"
#include "simd/linkage_kernels.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kPollEvery = 1 << 12;

Id hash_of(const double* values, std::size_t count) {
  constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
  std::uint64_t hash = 0;
  for (std::size_t j = 0; j < count; ++j) {
    const double value = values[j] + 0.0;  // −0 becomes 0
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    hash = (hash ^ bits) * kOdd;
    hash ^= hash >> 32;
  }
  return static_cast<Id>(hash * kOdd >> 32);
}

// The points that share the top bits of their hash with another, which all duplicates do. Two bit sets find
// them without the cache misses of a table.
std::vector<Id> suspects_among(const Buffer<Id>& hashes, Team& team) {
  struct Word {
    std::uint32_t once = 0;
    std::uint32_t twice = 0;
  };
  std::vector<Word> words(hashes.size() / 4 + 1);
  const auto word_of = [&](Id hash) -> Word& { return words[std::uint64_t{hash} * words.size() >> 32]; };
  for (const Id hash : hashes) {
    Word& word = word_of(hash);
    word.twice |= word.once & 1U << hash % 32;
    word.once |= 1U << hash % 32;
  }
  team.poll();
  std::vector<Id> suspects(hashes.size());
  std::size_t count = 0;
  for (Id point = 0; point < hashes.size(); ++point) {
    suspects[count] = point;
    count += word_of(hashes[point]).twice >> hashes[point] % 32 & 1U;
  }
  suspects.resize(count);
  return suspects;
}

}  // namespace

Coordinates::Coordinates(const Distances& distances, std::vector<double> row_weights, Team& team)
    : geometry(distances.geometry()), dims(distances.coordinates()->dims()), weights(std::move(row_weights)) {
  require_memory(static_cast<double>(distances.size()) * (32 * static_cast<double>(dims) + 100),
                 "The linkage", "Let Birch condense the rows first.");
  values.resize(distances.size() * dims);
  rows.resize(distances.size());
  if (geometry.norm() == Norm::l2 && dims >= 8) squared_ = simd::kernels<simd::LinkageKernels>().squared;
  team.for_blocks({size(), rows_per_task(4 * dims)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    std::iota(rows.data() + begin, rows.data() + end, static_cast<Id>(begin));
    const bool is_whole = distances.source_of(end - 1) - distances.source_of(begin) == end - 1 - begin;
    const std::size_t run = is_whole ? end - begin : 1;
    for (std::size_t i = begin; i < end; i += run) {
      const std::size_t source = distances.source_of(i);
      distances.coordinates()->write_coordinates({source, source + run}, values.data() + i * dims);
    }
  });
}

void Coordinates::collapse_duplicates(std::vector<Merge>& merges, Team& team) {
  Buffer<Id> hashes(size());
  team.for_blocks({size(), rows_per_task(8 * dims)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) hashes[i] = hash_of((*this)[i], dims);
  });
  const std::vector<Id> suspects = suspects_among(hashes, team);
  std::vector<Id> table(2 * suspects.size() + 1, kNone);
  const std::size_t merges_before = merges.size();
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    if (i % kPollEvery == 0) team.poll();
    const Id point = suspects[i];
    const auto is_same = [&](Id other) {
      return hashes[other] == hashes[point] && std::equal((*this)[point], (*this)[point + 1], (*this)[other]);
    };
    std::size_t slot = std::uint64_t{hashes[point]} * table.size() >> 32;
    while (table[slot] != kNone && !is_same(table[slot])) slot = slot + 1 == table.size() ? 0 : slot + 1;
    if (table[slot] == kNone) {
      table[slot] = point;
      continue;
    }
    weights.resize(size(), 1);
    weights[table[slot]] += weights[point];
    merges.push_back({rows[table[slot]], std::exchange(rows[point], kNone), 0});
  }
  if (merges.size() == merges_before) return;

  std::size_t kept = 0;
  for (std::size_t point = 0; point < size(); ++point) {
    if (point % kPollEvery == 0) team.poll();
    if (rows[point] == kNone) continue;
    std::memmove(values.data() + kept * dims, (*this)[point], dims * sizeof(double));
    weights[kept] = weights[point];
    rows[kept++] = rows[point];
  }
  values.resize(kept * dims);
  weights.resize(kept);
  rows.resize(kept);
}

}  // namespace covey::hierarchy
