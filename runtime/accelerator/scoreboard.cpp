#include "runtime/accelerator/scoreboard.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace npu::accelerator {

Scoreboard::Scoreboard(const Target& target, const Model& model, Retire retire)
    : target_(target),
      model_(model),
      retire_(std::move(retire)),
      entries_{{0, {target.sram_bytes}}},
      stored_(model.tensors.size()) {
  for (const Layer& layer : model.layers)
    stored_[layer.output].missing = count_elements(model.tensors[layer.output].shape);
}

Counts Scoreboard::enter(const Instruction& instruction) {
  const auto engine = static_cast<int>(engine_of(model_, instruction));
  ++entered_[engine];
  Counts needed{};
  const std::vector<Access> accesses = list_accesses(target_, model_, instruction);
  for (const Access& access : accesses) {
    for (const Access& other : access.writes ? std::span(accesses) : std::span<const Access>()) {
      if (!other.writes && other.bytes.first < access.bytes.end &&
          access.bytes.first < other.bytes.end)
        throw Trap("writes over its own input");
    }
    access.writes ? write(access, engine, needed) : read(access, engine, needed);
  }
  enter_outside(instruction, needed);
  needed[engine] = 0;
  return needed;
}

void Scoreboard::retire_all() {
  Counts unused{};
  write({{0, target_.sram_bytes}}, 0, unused);
}

Scoreboard::Entries::iterator Scoreboard::split_at(std::int64_t address) {
  const auto entry = std::prev(entries_.upper_bound(address));
  if (entry->first == address) return entry;
  if (entry->second.end <= address) return entries_.end();
  const auto second = entries_.emplace_hint(std::next(entry), address, entry->second);
  entry->second.end = address;
  return second;
}

void Scoreboard::read(const Access& access, int engine, Counts& needed) {
  const auto end = split_at(access.bytes.end);
  for (auto each = split_at(access.bytes.first); each != end; ++each) {
    Entry& entry = each->second;
    if (entry.tag != access.tag || !entry.is_whole) {
      throw Trap(
          fmt::format("reads address {} before its data has arrived, or after it was overwritten",
                      each->first));
    }
    raise_counts(needed, entry.writers);
    entry.users[engine] = entered_[engine];
  }
}

void Scoreboard::write(const Access& access, int engine, Counts& needed) {
  Counts own{};
  own[engine] = entered_[engine];
  Entry written{access.bytes.end,
                access.tag,
                access.first_channel + access.channels,
                access.missing_channels == 0,
                own,
                own,
                own};
  const auto end = split_at(access.bytes.end);
  const auto first = split_at(access.bytes.first);
  for (auto each = first; each != end; ++each) {
    const Entry& entry = each->second;
    raise_counts(needed, entry.users);
    if (access.first_channel > 0) {
      if (entry.tag != access.tag || entry.channels != access.first_channel) {
        throw Trap(fmt::format("writes channels at address {} before the earlier ones have arrived",
                               each->first));
      }
      written.first_writer = entry.first_writer;
    } else if (retire_ && entry.users != Counts{}) {
      retire_(entry.end - each->first, entry.first_writer, entry.users);
    }
  }
  entries_.emplace_hint(entries_.erase(first, end), access.bytes.first, written);
}

/// A tensor is loaded only when all of it has been stored.
void Scoreboard::enter_outside(const Instruction& instruction, Counts& needed) {
  if (instruction.opcode == Opcode::kCompute || instruction.opcode == Opcode::kLoadParameters)
    return;
  constexpr auto kStore = static_cast<int>(Engine::kStore);
  const int tensor = tensor_of(model_, instruction);
  Stored& stored = stored_[tensor];
  if (engine_of(model_, instruction) == Engine::kStore) {
    stored = {stored.missing - count_elements(instruction.region.size), entered_[kStore]};
    if (stored.missing < 0) throw Trap("stores a part of its tensor a second time");
  } else if (stored.missing > 0) {
    throw Trap(fmt::format("loads \"{}\" before all of it has arrived in outside memory",
                           model_.tensors[tensor].name));
  } else {
    needed[kStore] = std::max(needed[kStore], stored.last_store);
  }
}

}  // namespace npu::accelerator
