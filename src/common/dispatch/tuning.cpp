#include "common/dispatch/tuning.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <random>

#include "common/dispatch/cache_entry.hpp"
#include "common/dispatch/tuning_file.hpp"

namespace anydnn::impl {
namespace {

constexpr size_t kMostFinalists = 6;
constexpr double kWorstScore = 3;  // A finalist's score is at most this multiple of the best.
constexpr int kRounds = 5;
constexpr double kLapUs = 1000;     // Each timing repeats a candidate for about this long.
constexpr double kBudgetMs = 1000;  // After this time, no further round starts.
constexpr double kMargin = 0.98;    // A smaller gain over the score's choice is taken for noise.

// Reals lie between 0.5 and 1, and those of factors have either sign: zeros would run faster than real data does.
void fill(Device& device, Buffer buffer, int64_t bytes, const Argument& argument) {
  const DataTypeInfo type = info_of(argument.tensor.type);
  const int64_t size = bytes_for(type.type, 1);
  const bool is_random_byte = type.number_class != NumberClass::real || type.bits < 8;
  const uint64_t half = is_random_byte ? 0 : ((uint64_t{1} << (type.exponent_bits - 1)) - 2) << type.mantissa_bits;
  const uint64_t mantissa = is_random_byte ? 0xff : (uint64_t{1} << type.mantissa_bits) - 1;
  const bool is_signed = argument.id == ANYDNN_ARG_SRC || argument.id == ANYDNN_ARG_WEIGHTS;
  std::vector<std::byte> piece(std::min<int64_t>(bytes, 4 << 20));
  std::minstd_rand random;
  for (size_t at = 0; at < piece.size() && argument.id != ANYDNN_ARG_WORKSPACE; at += size) {
    const uint64_t sign = is_signed && !is_random_byte ? (random() & 1) << (type.bits - 1) : 0;
    const uint64_t bits = sign | half | (random() & mantissa);
    std::memcpy(&piece[at], &bits, size);
  }
  for (int64_t done = 0; done < bytes; done += std::ssize(piece))
    device.write(buffer + done, piece.data(), Footprint(std::min(std::ssize(piece), bytes - done)));
}

// A Track is one device's queue, with buffers that all the finalists there share.
class Track {
 public:
  explicit Track(Device& device) : queue_(device.make_queue()) {}

  // Returns the time of one execution among `count`.
  double lap_us(const Compiled& finalist, int count) {
    Args args;
    for (const Argument& argument : finalist.arguments) args.set(argument.id, buffer_for(argument));
    const Queue::Lease lease = queue_->lease(finalist.candidate.scratch_bytes);
    args.set_scratch(queue_->device(), lease.buffer());
    const double start = now_ms();
    for (int i = 0; i < count; ++i) finalist.executable->run(args, *queue_);
    queue_->wait();
    return (now_ms() - start) * 1e3 / count;
  }

 private:
  Buffer buffer_for(const Argument& argument) {
    auto& [storage, bytes] = buffers_[argument.id];
    if (const int64_t needed = argument.tensor.span_bytes(); needed > bytes) {
      storage = queue_->device().allocate(needed);
      bytes = needed;
      fill(queue_->device(), {storage.get(), 0}, bytes, argument);
    }
    return {storage.get(), 0};
  }

  std::map<int, std::pair<Storage, int64_t>> buffers_;
  std::unique_ptr<Queue> queue_;
};

// Returns the index of the fastest candidate and its time, or nothing if none builds.
std::optional<std::pair<size_t, double>> race(const std::vector<Candidate>& all,
                                              const std::vector<std::shared_ptr<Device>>& devices) {
  std::deque<Compiled> finalists;
  std::vector<size_t> indices;  // These are the finalists' places in `all`.
  for (size_t i = 0; i < all.size() && finalists.size() < kMostFinalists; ++i) {
    const Candidate& c = all[i];
    if (c.us > kWorstScore * all[0].us || c.is_reference != all[0].is_reference) break;
    try {
      finalists.emplace_back(c, devices[c.target]);
      indices.push_back(i);
    } catch (const error& failure) {  // A candidate that does not build is out of the race.
      if (failure.status != anydnn_runtime_error) throw;
    }
  }
  if (finalists.empty()) return std::nullopt;

  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  std::map<size_t, Track> tracks;
  std::vector<int> counts;
  for (const Compiled& finalist : finalists) {
    Track& track = tracks.try_emplace(finalist.candidate.target, *finalist.device).first->second;
    const double first = track.lap_us(finalist, 1);
    const double warm = first > 10 * kLapUs ? first : track.lap_us(finalist, 1);
    counts.push_back(static_cast<int>(std::clamp(kLapUs / warm, 1., 200.)));
  }
  std::vector<double> times(finalists.size(), HUGE_VAL);
  const double deadline = now_ms() + kBudgetMs;
  for (int round = 0; round < kRounds && (round == 0 || now_ms() < deadline); ++round) {
    for (size_t i = 0; i < finalists.size(); ++i) {
      const Candidate& c = finalists[i].candidate;
      times[i] = std::min(times[i], tracks.at(c.target).lap_us(finalists[i], counts[i]) + c.transfer_us);
    }
  }
  const size_t fastest = std::min_element(times.begin(), times.end()) - times.begin();
  const size_t winner = times[fastest] < kMargin * times[0] ? fastest : 0;
  return std::pair(indices[winner], times[winner]);
}

std::string describe_device(const std::shared_ptr<Device>& device) {
  return fmt::format("{} {} ({} units)", device->info().backend, device->info().name, device->info().compute_units);
}

}  // namespace

void tune(Ranking& ranking, const Problem& problem, const std::vector<std::shared_ptr<Device>>& devices,
          const Settings& settings) {
  std::vector<Candidate>& all = ranking.candidates;
  if (!all.front().factory || problem.has_runtime_dims()) return;
  TuningQuestion question{settings.tuning_file, join(devices, " + ", describe_device), to_string(problem), {}};
  for (const Candidate& candidate : all) question.candidates.push_back(candidate.name);

  std::optional<size_t> winner = find_winner(question);
  const bool was_known = winner.has_value();
  try {
    if (!was_known) {
      const auto fastest = race(all, devices);
      if (!fastest) return;
      winner = record_winner(question, fastest->first, fastest->second);
    }
  } catch (const error& failure) {
    if (failure.status != anydnn_out_of_memory) throw;
    return;  // There is no room to time it, so the scores stand.
  }
  std::rotate(all.begin(), all.begin() + *winner, all.begin() + *winner + 1);
  for (Candidate& candidate : all) candidate.is_optimal = &candidate == &all.front();
  if (settings.log_dispatch)
    log_line("tune", fmt::format("{},{},{}", was_known ? "known" : "timed", all.front().name, question.problem));
}

}  // namespace anydnn::impl
